CREATE OR REPLACE VIEW perfctl.continuous_profiles AS
SELECT id, labels, host, pid, program, started_at, finished_at, samples, cpu_ns, hottest
FROM continuous_profile;
