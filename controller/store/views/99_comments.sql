-- What each view means, and under it each of its columns. A line that is indented further than a
-- column's continues the one before.
DO $do$
DECLARE
    comments CONSTANT text := $comments$
readings: One row for each metric of each row of runs.
  metric: First throughput, or goal for the rate of another goal. Then what the benchmark printed,
      such as a suite's results and p99; and wall (time), cpu, memory (at its peak) and setup (the
      time of prepare and of a server's start).
      With a harness, timed and goal_timed are its iterations times their printed cost.
  unit: Of the value, without a prefix: 1/s, ns, ns/op, bytes, bytes/s and the like.
  better: higher or lower.
  value: What the run gave.
  is_goal: Verdicts are about this metric.
  session: As in runs.
  task: As in runs.
  run: As in runs.
  purpose: As in runs.
  workload: As in runs.
  hypothesis: As in runs.
  revision: As in runs.
  commit: As in runs.
  side: As in runs.
  round: As in runs.
  pair_id: As in runs.
  counted: As in runs.

sessions: One row for each session.
  started_by: The user who started it; "owner" is the controller's own account.
  session: Its id, of 8 hex digits.
  status: running, paused, target_reached, gap_remaining, failed or canceled.
  branch: The git branch that holds its accepted commits.
  baseline_tps: The median throughput of the commit that it started from.
  final_tps: baseline_tps times the ratio from fresh pairs of the best commit against the baseline.
  target_tps: Its goal.
  improvement_pct: final_tps over baseline_tps, in percent.
  improvement_low_pct: The lower end of that gain's interval.
  improvement_high_pct: The upper end of that gain's interval.
  final_pairs: How many fresh pairs that gain rests on.
  estimated_tps: The last final_tps, or else baseline_tps, times the gains accepted since.
  detail: Why it ended or paused.
  name: The project's name in perfctl.yaml.
  kind: optimize; or compare, track or bisect, after those commands.
  repository: The top folder of the checkout that started it.
  config_path: Its perfctl.yaml, from that folder.
  baseline_commit: The commit that it started from.
  best_commit: The last accepted commit, or else the baseline.
  transactions: Per run, if known.
  baseline_wall_ns: The median length of a run of the baseline.
  final_wall_ns: baseline_wall_ns times the ratio in the final pairs.
  memory_before_bytes: The baseline's median peak memory in the final pairs.
  memory_after_bytes: The best commit's median peak memory in the final pairs.
  budget_ns: The time that it was last given; null for no limit.
  spent_ns: The time that it has run, without pauses, as of its last step.
  created_at: When it was started.
  finished_at: When it last ended; null while it runs or is paused.
  closed_at: When gc closed it, after which it cannot be resumed.
  goal: What it improves, such as a result's name or p99; null for the benchmark's one figure.
  unit: The goal's, such as ns/op; null if it has none.
  unit_factor: A tps is the goal's rate. Its figure in the unit is this times the rate if higher is
      better, and otherwise this over the rate.
  better: Of that figure: higher or lower.
  cost_usd: What all runs of the proposer cost, as far as they told; null if none did.
  cost_per_accepted_usd: That, over the number of the proposer's hypotheses that were accepted.
  search_outcome: Of a bisection: found, no_regression, inconclusive, unfinished or failed.

metrics: Each guarded metric before and after, for each trial and each final comparison.
  session: Its session.
  hypothesis: The number of the hypothesis on trial; null in a final comparison.
  revision: As in runs.
  purpose: compare for a trial, which is against the best commit of its time; or final, which is
      against the baseline.
  position: Its place among those of its comparison, from 1.
  workload: As in runs.
  name: As in readings; or a seed on which it is much slower.
  unit: Of before and after.
  better: higher or lower.
  before: The median without the change.
  after: That figure, changed by change_pct. For cpu, that is for the same amount of work.
  change_pct: How much the value rose, by the pairs.
  change_low_pct: The low end of its interval; null while there are too few pairs.
  change_high_pct: The high end.
  guard: The key under `guards` that sets its limit.
  limit_pct: That limit; null if it is off.
  outcome: within, over, unclear (worse, by about its limit), too_noisy (not shown to have
      changed), open (it needs more pairs) or off.
  doubt: If it is over or unclear, a sentence that says so.

gates: One row for each gate of each trial of a hypothesis. A joint retry has them for each of its
      own.
  session: Its session.
  hypothesis: The number of the hypothesis on trial.
  revision: The trial's candidate, as in runs; null if none could be made.
  position: Its place among the trial's gates, from 1.
  gate: Its name, such as build, behavior or speed.
  title: That name in words.
  outcome: passed, failed, unsure, running, skipped or not_reached.
  detail: What it found; null if it was not reached.
  holds: It has a doubt that only a person can waive.
  waived: It had such a doubt, and a person waived it.
  is_current: This is the trial that the hypothesis's status and figures come from.

tunings: Every built-in tuning, for each session that got as far as the tunings.
  session: The session.
  name: As in `hypotheses.tunings` and perfctl.tuning.yaml; `env` for the variables that an accepted knob has set.
  title: What it does, in a few words.
  rank: Its place by expected gain, from 1; null for `env`.
  hypothesis: The number of its hypothesis, if it got one.
  status: skipped, or the status of its hypothesis.
  detail: Why it was skipped, or how it was judged.
  in_effect: Accepted, and not replaced by a later allocator.
  keep: What to change to have it without perfctl.

tasks: Every piece of work that was ordered from an agent.
  id: As `perfctl task log` takes it.
  session: The session that ordered it.
  kind: What the agent does: build, verify, measure, relink, watch, review, sanitize or trace.
  purpose: What the session needs it for.
  hypothesis: Whose candidate it works on; null for the baseline.
  commit: The commit that it works on.
  label: The task in words.
  status: queued, running, done, failed or canceled.
  agent: The name of the agent that holds it, or that ended it.
  attempts: How often it was given to an agent.
  detail: Why it failed.
  busy_ns: Time at work, without waiting or transfers.
  created_at: When it was ordered.
  started_at: When its last attempt began.
  finished_at: When it ended.
  role: The role that an agent needs to take it.
  labels: The labels that it needs too, each as name=value.
  waiting_for: While it is queued: what it waits for, in words.
  workload: As in runs.

continuous_profiles: One row for each interval that `perfctl profile --continuous` sampled.
  id: Grows in the order of arrival.
  labels: The --label pairs, with host and program unless those were given, as an object of strings.
  host: The machine that the process ran on.
  pid: The process that was sampled.
  program: The name of that process.
  started_at: When the interval began, by the clock of its host. Time ranges select by this.
  finished_at: When the interval ended.
  samples: Stacks taken; 0 if the process was idle.
  cpu_ns: The CPU time that those samples stand for, in nanoseconds.
  hottest: The function with the most self time; null without samples.

agents: Every agent that was ever enrolled, and what it is doing.
  name: As given to `agent enroll`.
  roles: Any of build, measure and trace.
  host: The name of its host, as the agent says.
  architecture: As `uname -m` prints it.
  version: Of perf-agent.
  connected_at: When its current process first spoke.
  labels: An object of the labels that `hosts` in perfctl.yaml can ask for.
  status: idle, busy, draining, drained, away, left, invited, expired (its token) or revoked.
  task: The id of the task that it holds.
  session: The session of that task.
  task_label: That task, in words.
  last_contact_at: When it was last heard, to within a heartbeat.
  noise_pct: How much one run varied in its last measurement, in percent.
  os: Its distribution.
  kernel: Its kernel release.
  libc: Its C library and version.
  cpu_model: Its processor.
  cpu_count: Its logical CPUs.
  memory_bytes: Its physical memory.
  joined_at: When its current key was admitted.
  token_expires_at: Set while it has an unused token.
  revoked_at: When it was revoked, unless it has joined again.

users: Every user that was ever enrolled.
  name: As given to `user enroll`.
  status: joined, invited, expired (the token) or revoked.
  joined_at: When the current key was admitted.
  token_expires_at: Set while there is an unused token.
  revoked_at: When the user was revoked, unless enrolled again.

history: One row per commit that `perfctl track` was given. Only rows of one session compare.
  project: The name in perfctl.yaml.
  series: From --series; otherwise "default".
  session: Holds the series' runs and tasks. Pinning a new reference begins a new one.
  position: Its place in the series, from 1 for the oldest.
  commit: The commit that was measured.
  subject: The first line of its message.
  committed_at: Its commit date.
  reference_commit: The pinned build that it ran in pairs with.
  status: pending, measured, build_failed, run_failed or timeout.
  ratio: Its throughput over the reference's; above 1 is faster.
  ratio_low: The lower end of the ratio's interval.
  ratio_high: The upper end of the ratio's interval.
  pairs: How many pairs of runs the ratio rests on.
  is_change_point: A new level of throughput begins here. Later commits can move or remove the mark.
  change_pct: At a change point, the new level over the one before, in percent.
  measured_at: When its comparison ended.
  tps: The reference's first figure times the ratio; null if the goal is a plain throughput.
  unit: As in sessions.
  unit_factor: As in sessions.
  better: As in sessions.
  detail: Why it could not be measured.
  pairing: As in comparisons.
  layout_bar_pct: If it could not be relinked, the change that luck of layout can give.

hypotheses: One row for each patch, tuning or lead of a session.
  session: Its session.
  number: Counts from 1 within the session.
  title: What it does, in a line.
  source: profile (a lead with no patch yet), patch, proposer, tuning or knob.
  patch: The base name of its patch file.
  status: pending, testing, accepted, rejected, inconclusive or investigate.
  reason: Why it has that status, as a word such as faster, no_gain or behavior_changed.
  detail: That reason in full.
  targets: The functions that it should speed up.
  expected_gain_pct: As stated, or else as estimated from the profile.
  gain_pct: Measured against the best commit of its time. A recheck outranks the first comparison.
  gain_low_pct: The lower end of that gain's interval.
  gain_high_pct: The upper end of that gain's interval.
  pairs: How many pairs of runs that gain rests on.
  self_before_ns: Its targets' self time in the profile without it.
  self_after_ns: Its targets' self time in the profile with it.
  tps_after: tps_before times its gain; set whenever it was measured.
  commit: Its commit on the result branch, if it was accepted.
  tps_before: The estimated throughput of the commit that it was applied to.
  expected_gain_tps: expected_gain_pct as throughput.
  memory_before_bytes: The median peak memory without it.
  memory_after_bytes: The median peak memory with it.
  category: The profile category of its targets.
  location: Where its target is, as file:line.
  together_with: The numbers of the hypotheses that were measured with it as one change.
  created_at: When it was added.
  repairs: The proposer's failed patch that this one repairs.
  race: A number that rival proposals for one lead share.
  improves: The proposer's near miss that this one is a second try at.
  cost_usd: Of the proposer's run that made it, and of those on it that made nothing.
  parents: The hypotheses that it was tested on top of, oldest first, since it failed alone.
  remembered_session: If it was not measured, the session whose verdict on the same change it got.
  remembered_number: The number of the hypothesis there.
  gates: Its current rows of the view gates, in order: with gate, title, outcome, detail, waived.
  unit: As in sessions.
  unit_factor: As in sessions.
  better: As in sessions.
  metrics: Its rows of the view metrics, as JSON.
  pairing: As in comparisons, for the one that gave gain_pct.
  kept_as: If it is not accepted itself, the number of the accepted one that makes the same change.

hypothesis_events: One row for each change of a hypothesis's status. None is ever rewritten.
  session: The session.
  number: The hypothesis.
  status: Its new status.
  reason: Its reason at the time.
  detail: That reason in full.
  at: When it changed.
  id: Grows in the order of the changes.

comparisons: One row for each verdict on two commits. Its key is (session, revision, purpose).
  session: The session.
  hypothesis: Whose candidate it judged.
  purpose: compare; recheck, for a second comparison; or final, against the baseline.
  baseline_commit: The commit that it was compared with.
  commit: The candidate.
  verdict: faster, slower, no_gain or inconclusive.
  pairs: The verdict rests on this many of its pairs, from the first.
  gain_pct: The candidate's gain in throughput.
  gain_low_pct: The lower end of that gain's interval.
  gain_high_pct: The upper end of that gain's interval.
  wall_before_ns: The median length of a run of baseline_commit.
  wall_after_ns: The median length of a run of the candidate.
  memory_before_bytes: The median peak memory of baseline_commit.
  memory_after_bytes: The median peak memory of the candidate.
  decided_at: When the verdict was reached.
  revision: Numbers the candidate within the session.
  rule: decision.rule: paired or median3.
  min_gain_pct: decision.min_gain, or the higher bar for a program that could not be relinked.
  false_accept_pct: decision.false_accept, or the share of it that a repeated trial got, or at
      which a first gain did not hold.
  workload: As in runs.
  fresh_layouts: Whether each pair ran layouts of its own, and not the builds.
  layout_note: A sentence that says so, or why there could be none; null if none were needed.
  pairing: interleaved if its runs took turns, and otherwise sequential.

pairs: One row for each pair of runs that a comparison counts, as `perfctl verdict` reads them.
  session: The session.
  revision: As in comparisons.
  purpose: As in runs.
  hypothesis: Whose candidate was measured.
  pair: Its place in the order measured, from 1.
  baseline: The throughput of the commit that the candidate is compared with.
  candidate: The candidate's throughput.
  task: As in runs.
  round: As in runs.
  agent: The agent that measured it.
  pair_id: As in runs.
  workload: As in runs.

runs: One row for each measured run. Warm-ups and traced runs are not among them.
  session: The session.
  task: The measure task. Two counted runs with one task and round are a pair.
  purpose: baseline, check, compare, recheck or final; race for picking among alternatives; sweep
      for further seeds; seeds or final_seeds for the repeat of a slow one.
  hypothesis: Whose candidate the task measured, on either side.
  commit: The commit that ran.
  side: baseline or candidate.
  round: Counts from 0 within the task.
  agent: The agent that measured it.
  tps: Its throughput.
  wall_ns: Its length; with a server, that of the load.
  user_ns: CPU time in the program; with a server, this and the figures below are the server's.
  system_ns: CPU time in the kernel.
  peak_memory_bytes: Resident, of all its processes together.
  minor_faults: Page faults served from memory.
  major_faults: Page faults that read the disk.
  voluntary_switches: How often it waited.
  involuntary_switches: How often it was preempted.
  counters: An object of the hardware counters that the host has.
  steal_pct: The share of the host's time that its hypervisor took meanwhile.
  cpu_pressure_pct: The share of that time in which something waited for a CPU.
  load: The host's load average.
  governor: The CPU's frequency governor.
  set_aside: Why it was not judged, as when its round was repeated.
  started_at: When it began.
  revision: As in comparisons, for both sides.
  counted: False if it was set aside, or if its task failed and was done again.
  seed: What {seed} stood for; null for a benchmark without one.
  run: Its place in its task, from 0. With task, it names the run.
  pairing: interleaved or sequential; null outside a comparison. An interleaved run's times and
      rates are scaled to the level of runs that had the host alone.
  why_sequential: A clause on why it was not interleaved.
  pair_id: Shared by the two runs of a pair; otherwise null.
  workload: What was run; null for the benchmark itself.

warm_ups: One row for each run that was checked but not counted.
  session: The session.
  task: The measure task.
  purpose: As in runs.
  hypothesis: Whose candidate the task measured.
  commit: The commit that ran.
  side: baseline or candidate.
  agent: The agent that ran it.
  tps: Its throughput.
  wall_ns: Its length.
  started_at: When it began.
  seed: As in runs.
  workload: As in runs.

profile_functions: The hottest 1,000 functions of the baseline and of each accepted commit.
  session: The session.
  commit: The commit that was profiled.
  hypothesis: The one that made that commit; null for the baseline.
  name: The function, demangled.
  category: Its category.
  file: Its source file.
  line: Its line there.
  calls: Calls that lasted trace.min_time or more.
  total: Nanoseconds in it and its callees.
  self: Nanoseconds on a CPU in it alone.
  active_pct: self as a share of all active time in the trace, or in the samples without one.
  sampled_pct: Its share of the samples of the untraced build.

profile_categories: The time by category in the baseline and in each accepted commit.
  session: The session.
  commit: The commit that was profiled.
  hypothesis: The one that made that commit; null for the baseline.
  rank: Its place, from 1 for the largest.
  name: The category.
  self: Nanoseconds on a CPU in its functions.
  active_pct: self as a share of all active time in the trace, or in the samples without one.
  sampled_pct: Its share of the samples of the untraced build.
  disagrees: Whether those two shares are far apart.
  per_tx: Nanoseconds per transaction, if their number is known.

artifacts: One row for each flame graph, report, log or recording of a session.
  session: The session.
  name: As `perfctl artifact get` takes it.
  path: Its file on the controller's host; null if it is only kept as a blob.
  is_folder: True for a raw recording.
  freed_at: When gc freed it.
$comments$;
    entry text[];
    view_name text;
BEGIN
    FOR entry IN SELECT regexp_matches(regexp_replace(comments, E'\n {3,}', ' ', 'g'),
                                       '^( *)([a-z0-9_]+): (.*)$', 'gn') LOOP
        IF entry[1] = '' THEN
            view_name := entry[2];
            EXECUTE format('COMMENT ON VIEW perfctl.%I IS %L', view_name, entry[3]);
        ELSE
            EXECUTE format('COMMENT ON COLUMN perfctl.%I.%I IS %L', view_name, entry[2], entry[3]);
        END IF;
    END LOOP;
END $do$;
