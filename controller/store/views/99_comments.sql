-- What the views of sessions' results mean. The other views carry their own comments.

COMMENT ON VIEW perfctl.sessions IS 'One row for each session.';
COMMENT ON COLUMN perfctl.sessions.session IS 'Its id, of 8 hex digits.';
COMMENT ON COLUMN perfctl.sessions.status IS
    'running, paused, target_reached, gap_remaining, failed or canceled.';
COMMENT ON COLUMN perfctl.sessions.branch IS 'The git branch that holds its accepted commits.';
COMMENT ON COLUMN perfctl.sessions.baseline_tps IS
    'The median throughput of the commit that it started from.';
COMMENT ON COLUMN perfctl.sessions.final_tps IS
    'baseline_tps times the ratio from fresh pairs of the best commit against the baseline.';
COMMENT ON COLUMN perfctl.sessions.target_tps IS 'Its goal.';
COMMENT ON COLUMN perfctl.sessions.improvement_pct IS 'final_tps over baseline_tps, in percent.';
COMMENT ON COLUMN perfctl.sessions.improvement_low_pct IS 'The lower end of that gain''s interval.';
COMMENT ON COLUMN perfctl.sessions.improvement_high_pct IS
    'The upper end of that gain''s interval.';
COMMENT ON COLUMN perfctl.sessions.final_pairs IS 'How many fresh pairs that gain rests on.';
COMMENT ON COLUMN perfctl.sessions.estimated_tps IS
    'baseline_tps times the accepted gains so far, which runs a little high.';
COMMENT ON COLUMN perfctl.sessions.detail IS 'Why it ended or paused.';
COMMENT ON COLUMN perfctl.sessions.name IS 'The project''s name in perfctl.yaml.';
COMMENT ON COLUMN perfctl.sessions.kind IS
    'optimize; or compare, track or bisect, after those commands.';
COMMENT ON COLUMN perfctl.sessions.repository IS 'The top folder of the checkout that started it.';
COMMENT ON COLUMN perfctl.sessions.config_path IS 'Its perfctl.yaml, from that folder.';
COMMENT ON COLUMN perfctl.sessions.baseline_commit IS 'The commit that it started from.';
COMMENT ON COLUMN perfctl.sessions.best_commit IS 'The last accepted commit, or else the baseline.';
COMMENT ON COLUMN perfctl.sessions.transactions IS 'Per run, if known.';
COMMENT ON COLUMN perfctl.sessions.baseline_wall_ns IS
    'The median length of a run of the baseline.';
COMMENT ON COLUMN perfctl.sessions.final_wall_ns IS
    'baseline_wall_ns times the ratio in the final pairs.';
COMMENT ON COLUMN perfctl.sessions.memory_before_bytes IS
    'The baseline''s median peak memory in the final pairs.';
COMMENT ON COLUMN perfctl.sessions.memory_after_bytes IS
    'The best commit''s median peak memory in the final pairs.';
COMMENT ON COLUMN perfctl.sessions.budget_ns IS
    'The time that it was last given; null for no limit.';
COMMENT ON COLUMN perfctl.sessions.spent_ns IS
    'The time that it has run, without pauses, as of its last step.';
COMMENT ON COLUMN perfctl.sessions.created_at IS 'When it was started.';
COMMENT ON COLUMN perfctl.sessions.finished_at IS
    'When it last ended; null while it runs or is paused.';
COMMENT ON COLUMN perfctl.sessions.closed_at IS
    'When gc closed it, after which it cannot be resumed.';

COMMENT ON VIEW perfctl.hypotheses IS 'One row for each patch, tuning or lead of a session.';
COMMENT ON COLUMN perfctl.hypotheses.session IS 'Its session.';
COMMENT ON COLUMN perfctl.hypotheses.number IS 'Counts from 1 within the session.';
COMMENT ON COLUMN perfctl.hypotheses.title IS 'What it does, in a line.';
COMMENT ON COLUMN perfctl.hypotheses.source IS
    'profile (a lead with no patch yet), patch, proposer or tuning.';
COMMENT ON COLUMN perfctl.hypotheses.patch IS 'The base name of its patch file.';
COMMENT ON COLUMN perfctl.hypotheses.status IS
    'pending, testing, accepted, rejected, inconclusive or investigate.';
COMMENT ON COLUMN perfctl.hypotheses.reason IS
    'Why it has that status, as a word such as faster, no_gain or behavior_changed.';
COMMENT ON COLUMN perfctl.hypotheses.detail IS 'That reason in full.';
COMMENT ON COLUMN perfctl.hypotheses.targets IS 'The functions that it should speed up.';
COMMENT ON COLUMN perfctl.hypotheses.expected_gain_pct IS
    'As stated, or else as estimated from the profile.';
COMMENT ON COLUMN perfctl.hypotheses.gain_pct IS
    'Measured against the best commit of its time. A recheck outranks the first comparison.';
COMMENT ON COLUMN perfctl.hypotheses.gain_low_pct IS 'The lower end of that gain''s interval.';
COMMENT ON COLUMN perfctl.hypotheses.gain_high_pct IS 'The upper end of that gain''s interval.';
COMMENT ON COLUMN perfctl.hypotheses.pairs IS 'How many pairs of runs that gain rests on.';
COMMENT ON COLUMN perfctl.hypotheses.self_before_ns IS
    'Its targets'' self time in the trace without it.';
COMMENT ON COLUMN perfctl.hypotheses.self_after_ns IS
    'Its targets'' self time in the trace with it.';
COMMENT ON COLUMN perfctl.hypotheses.tps_after IS
    'tps_before times its gain; set whenever it was measured.';
COMMENT ON COLUMN perfctl.hypotheses.commit IS
    'Its commit on the result branch, if it was accepted.';
COMMENT ON COLUMN perfctl.hypotheses.tps_before IS
    'The estimated throughput of the commit that it was applied to.';
COMMENT ON COLUMN perfctl.hypotheses.expected_gain_tps IS 'expected_gain_pct as throughput.';
COMMENT ON COLUMN perfctl.hypotheses.memory_before_bytes IS 'The median peak memory without it.';
COMMENT ON COLUMN perfctl.hypotheses.memory_after_bytes IS 'The median peak memory with it.';
COMMENT ON COLUMN perfctl.hypotheses.category IS 'The profile category of its targets.';
COMMENT ON COLUMN perfctl.hypotheses.location IS 'Where its target is, as file:line.';
COMMENT ON COLUMN perfctl.hypotheses.together_with IS
    'The numbers of the hypotheses that were measured with it as one change.';
COMMENT ON COLUMN perfctl.hypotheses.created_at IS 'When it was added.';
COMMENT ON COLUMN perfctl.hypotheses.repairs IS
    'The proposer''s failed patch that this one repairs.';
COMMENT ON COLUMN perfctl.hypotheses.remembered_session IS
    'If it was not measured, the session whose verdict on the same change it got.';
COMMENT ON COLUMN perfctl.hypotheses.remembered_number IS 'The number of the hypothesis there.';
COMMENT ON COLUMN perfctl.hypotheses.gates IS
    'Its current rows of the view gates, in order: each with gate, title, outcome and detail.';

COMMENT ON VIEW perfctl.hypothesis_events IS
    'One row for each change of a hypothesis''s status. None is ever rewritten.';
COMMENT ON COLUMN perfctl.hypothesis_events.session IS 'The session.';
COMMENT ON COLUMN perfctl.hypothesis_events.number IS 'The hypothesis.';
COMMENT ON COLUMN perfctl.hypothesis_events.status IS 'Its new status.';
COMMENT ON COLUMN perfctl.hypothesis_events.reason IS 'Its reason at the time.';
COMMENT ON COLUMN perfctl.hypothesis_events.detail IS 'That reason in full.';
COMMENT ON COLUMN perfctl.hypothesis_events.at IS 'When it changed.';
COMMENT ON COLUMN perfctl.hypothesis_events.id IS 'Grows in the order of the changes.';

COMMENT ON VIEW perfctl.comparisons IS
    'One row for each verdict on two commits. Its key is (session, revision, purpose).';
COMMENT ON COLUMN perfctl.comparisons.session IS 'The session.';
COMMENT ON COLUMN perfctl.comparisons.hypothesis IS 'Whose candidate it judged.';
COMMENT ON COLUMN perfctl.comparisons.purpose IS
    'compare; recheck, for a second comparison; or final, against the baseline.';
COMMENT ON COLUMN perfctl.comparisons.baseline_commit IS 'The commit that it was compared with.';
COMMENT ON COLUMN perfctl.comparisons.commit IS 'The candidate.';
COMMENT ON COLUMN perfctl.comparisons.verdict IS 'faster, slower, no_gain or inconclusive.';
COMMENT ON COLUMN perfctl.comparisons.pairs IS
    'The verdict rests on this many of its pairs, from the first.';
COMMENT ON COLUMN perfctl.comparisons.gain_pct IS 'The candidate''s gain in throughput.';
COMMENT ON COLUMN perfctl.comparisons.gain_low_pct IS 'The lower end of that gain''s interval.';
COMMENT ON COLUMN perfctl.comparisons.gain_high_pct IS 'The upper end of that gain''s interval.';
COMMENT ON COLUMN perfctl.comparisons.wall_before_ns IS
    'The median length of a run of baseline_commit.';
COMMENT ON COLUMN perfctl.comparisons.wall_after_ns IS
    'The median length of a run of the candidate.';
COMMENT ON COLUMN perfctl.comparisons.memory_before_bytes IS
    'The median peak memory of baseline_commit.';
COMMENT ON COLUMN perfctl.comparisons.memory_after_bytes IS
    'The median peak memory of the candidate.';
COMMENT ON COLUMN perfctl.comparisons.decided_at IS 'When the verdict was reached.';
COMMENT ON COLUMN perfctl.comparisons.revision IS 'Numbers the candidate within the session.';
COMMENT ON COLUMN perfctl.comparisons.rule IS 'decision.rule: paired or median3.';
COMMENT ON COLUMN perfctl.comparisons.min_gain_pct IS 'decision.min_gain.';
COMMENT ON COLUMN perfctl.comparisons.false_accept_pct IS 'decision.false_accept.';

COMMENT ON VIEW perfctl.pairs IS
    'One row for each pair of runs that a comparison counts, as `perfctl verdict` reads them.';
COMMENT ON COLUMN perfctl.pairs.session IS 'The session.';
COMMENT ON COLUMN perfctl.pairs.revision IS 'As in comparisons.';
COMMENT ON COLUMN perfctl.pairs.purpose IS 'As in comparisons.';
COMMENT ON COLUMN perfctl.pairs.hypothesis IS 'Whose candidate was measured.';
COMMENT ON COLUMN perfctl.pairs.pair IS 'Its place in the order measured, from 1.';
COMMENT ON COLUMN perfctl.pairs.baseline IS
    'The throughput of the commit that the candidate is compared with.';
COMMENT ON COLUMN perfctl.pairs.candidate IS 'The candidate''s throughput.';
COMMENT ON COLUMN perfctl.pairs.task IS 'As in runs.';
COMMENT ON COLUMN perfctl.pairs.round IS 'As in runs.';
COMMENT ON COLUMN perfctl.pairs.agent IS 'The agent that measured it.';

COMMENT ON VIEW perfctl.runs IS
    'One row for each measured run. Warm-ups and traced runs are not among them.';
COMMENT ON COLUMN perfctl.runs.session IS 'The session.';
COMMENT ON COLUMN perfctl.runs.task IS
    'The measure task. Two counted runs with one task and round are a pair.';
COMMENT ON COLUMN perfctl.runs.purpose IS 'baseline, check, compare, recheck or final.';
COMMENT ON COLUMN perfctl.runs.hypothesis IS 'Whose candidate the task measured, on either side.';
COMMENT ON COLUMN perfctl.runs.commit IS 'The commit that ran.';
COMMENT ON COLUMN perfctl.runs.side IS 'baseline or candidate.';
COMMENT ON COLUMN perfctl.runs.round IS 'Counts from 0 within the task.';
COMMENT ON COLUMN perfctl.runs.agent IS 'The agent that measured it.';
COMMENT ON COLUMN perfctl.runs.tps IS 'Its throughput.';
COMMENT ON COLUMN perfctl.runs.wall_ns IS 'Its length; with a server, that of the load.';
COMMENT ON COLUMN perfctl.runs.user_ns IS
    'CPU time in the program; with a server, this and the figures below are the server''s.';
COMMENT ON COLUMN perfctl.runs.system_ns IS 'CPU time in the kernel.';
COMMENT ON COLUMN perfctl.runs.peak_memory_bytes IS 'Resident, of its largest process.';
COMMENT ON COLUMN perfctl.runs.minor_faults IS 'Page faults served from memory.';
COMMENT ON COLUMN perfctl.runs.major_faults IS 'Page faults that read the disk.';
COMMENT ON COLUMN perfctl.runs.voluntary_switches IS 'How often it waited.';
COMMENT ON COLUMN perfctl.runs.involuntary_switches IS 'How often it was preempted.';
COMMENT ON COLUMN perfctl.runs.counters IS 'An object of the hardware counters that the host has.';
COMMENT ON COLUMN perfctl.runs.steal_pct IS
    'The share of the host''s time that its hypervisor took meanwhile.';
COMMENT ON COLUMN perfctl.runs.cpu_pressure_pct IS
    'The share of that time in which something waited for a CPU.';
COMMENT ON COLUMN perfctl.runs.load IS 'The host''s load average.';
COMMENT ON COLUMN perfctl.runs.governor IS 'The CPU''s frequency governor.';
COMMENT ON COLUMN perfctl.runs.set_aside IS
    'Why it was not judged, as when its round was repeated.';
COMMENT ON COLUMN perfctl.runs.started_at IS 'When it began.';
COMMENT ON COLUMN perfctl.runs.revision IS 'As in comparisons, for both sides.';
COMMENT ON COLUMN perfctl.runs.counted IS
    'False if it was set aside, or if its task failed and was done again.';
COMMENT ON COLUMN perfctl.runs.seed IS 'What {seed} stood for; null for a benchmark without one.';

COMMENT ON VIEW perfctl.warm_ups IS 'One row for each run that was checked but not counted.';
COMMENT ON COLUMN perfctl.warm_ups.session IS 'The session.';
COMMENT ON COLUMN perfctl.warm_ups.task IS 'The measure task.';
COMMENT ON COLUMN perfctl.warm_ups.purpose IS 'As in runs.';
COMMENT ON COLUMN perfctl.warm_ups.hypothesis IS 'Whose candidate the task measured.';
COMMENT ON COLUMN perfctl.warm_ups.commit IS 'The commit that ran.';
COMMENT ON COLUMN perfctl.warm_ups.side IS 'baseline or candidate.';
COMMENT ON COLUMN perfctl.warm_ups.agent IS 'The agent that ran it.';
COMMENT ON COLUMN perfctl.warm_ups.tps IS 'Its throughput.';
COMMENT ON COLUMN perfctl.warm_ups.wall_ns IS 'Its length.';
COMMENT ON COLUMN perfctl.warm_ups.started_at IS 'When it began.';
COMMENT ON COLUMN perfctl.warm_ups.seed IS 'As in runs.';

COMMENT ON VIEW perfctl.profile_functions IS
    'The hottest 1,000 functions of the baseline and of each accepted commit.';
COMMENT ON COLUMN perfctl.profile_functions.session IS 'The session.';
COMMENT ON COLUMN perfctl.profile_functions.commit IS 'The commit that was traced.';
COMMENT ON COLUMN perfctl.profile_functions.hypothesis IS
    'The one that made that commit; null for the baseline.';
COMMENT ON COLUMN perfctl.profile_functions.name IS 'The function, demangled.';
COMMENT ON COLUMN perfctl.profile_functions.category IS 'Its category.';
COMMENT ON COLUMN perfctl.profile_functions.file IS 'Its source file.';
COMMENT ON COLUMN perfctl.profile_functions.line IS 'Its line there.';
COMMENT ON COLUMN perfctl.profile_functions.calls IS 'Calls that lasted trace.min_time or more.';
COMMENT ON COLUMN perfctl.profile_functions.total IS 'Nanoseconds in it and its callees.';
COMMENT ON COLUMN perfctl.profile_functions.self IS 'Nanoseconds on a CPU in it alone.';
COMMENT ON COLUMN perfctl.profile_functions.active_pct IS
    'self as a share of all active time in the trace.';
COMMENT ON COLUMN perfctl.profile_functions.sampled_pct IS
    'Its share of the samples of the untraced build.';

COMMENT ON VIEW perfctl.profile_categories IS
    'The time by category in the baseline and in each accepted commit.';
COMMENT ON COLUMN perfctl.profile_categories.session IS 'The session.';
COMMENT ON COLUMN perfctl.profile_categories.commit IS 'The commit that was traced.';
COMMENT ON COLUMN perfctl.profile_categories.hypothesis IS
    'The one that made that commit; null for the baseline.';
COMMENT ON COLUMN perfctl.profile_categories.rank IS 'Its place, from 1 for the largest.';
COMMENT ON COLUMN perfctl.profile_categories.name IS 'The category.';
COMMENT ON COLUMN perfctl.profile_categories.self IS 'Nanoseconds on a CPU in its functions.';
COMMENT ON COLUMN perfctl.profile_categories.active_pct IS
    'self as a share of all active time in the trace.';
COMMENT ON COLUMN perfctl.profile_categories.sampled_pct IS
    'Its share of the samples of the untraced build.';
COMMENT ON COLUMN perfctl.profile_categories.disagrees IS 'Whether those two shares are far apart.';
COMMENT ON COLUMN perfctl.profile_categories.per_tx IS
    'Nanoseconds per transaction, if their number is known.';

COMMENT ON VIEW perfctl.artifacts IS
    'One row for each flame graph, report, log or recording of a session.';
COMMENT ON COLUMN perfctl.artifacts.session IS 'The session.';
COMMENT ON COLUMN perfctl.artifacts.name IS 'As `perfctl artifact get` takes it.';
COMMENT ON COLUMN perfctl.artifacts.path IS
    'Its file on the controller''s host; null if it is only kept as a blob.';
COMMENT ON COLUMN perfctl.artifacts.is_folder IS 'True for a raw recording.';
COMMENT ON COLUMN perfctl.artifacts.freed_at IS 'When gc freed it.';

COMMENT ON COLUMN perfctl.runs.run IS 'Its place in its task, from 0. With task, it names the run.';
COMMENT ON COLUMN perfctl.runs.pair_id IS 'Shared by the two runs of a pair; otherwise null.';
COMMENT ON COLUMN perfctl.pairs.pair_id IS 'As in runs.';
COMMENT ON COLUMN perfctl.runs.workload IS 'What was run; null for the benchmark itself.';
COMMENT ON COLUMN perfctl.warm_ups.workload IS 'As in runs.';
COMMENT ON COLUMN perfctl.pairs.workload IS 'As in runs.';
COMMENT ON COLUMN perfctl.comparisons.workload IS 'As in runs.';
COMMENT ON COLUMN perfctl.tasks.workload IS 'As in runs.';
