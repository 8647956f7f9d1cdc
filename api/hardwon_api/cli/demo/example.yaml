# The memory of an invented team of coding and operations agents: who writes what, in order.
deploy-bot:
  - kind: method
    id: rollback
    title: Roll back a failed migration
    text: For a database schema change that broke production.
    task_class: migrations
    preconditions: [{key: database, op: eq, value: postgres}]
    steps: [Stop the writers, Run the down migration, Compare row counts with the last snapshot, Start the writers]
    failure_modes: [The down migration drops a column that holds new data]
    resource_profile: {seconds: 900}
  - kind: method
    id: rollback-mysql
    title: Undo a failed MySQL schema change
    preconditions: [{key: database, op: eq, value: mysql}]
    steps: [Stop the writers, Swap the old table back with RENAME TABLE, Replay the binary log from the cut-over]
    failure_modes: ["DDL commits at once, so a half-applied change cannot be rolled back"]
  - kind: method
    id: expand-contract
    title: Rename a column with no downtime
    task_class: migrations
    preconditions: [Old and new code can run side by side for one release]
    steps: [Add the new column, Write to both, Backfill in batches of 5000, Switch reads, Drop the old column a release later]
    failure_modes: [A backfill in one transaction locks the table]
  - kind: method
    id: concurrent-index
    title: Add an index to a large table without blocking writes
    preconditions: [{key: database, value: postgres}, {key: postgres_version, op: version, value: ">=12"}]
    steps: [Run CREATE INDEX CONCURRENTLY outside a transaction, Check that the index is valid, Drop it and retry if it is not]
    failure_modes: [A failed build leaves an invalid index that still slows writes]
  - kind: method
    id: canary
    title: Release a service through a canary
    task_class: releases
    preconditions: [The service reports its error rate and latency]
    steps: [Send 5% of traffic to the new build, Watch errors and p99 for ten minutes, Widen to 50% and then to all]
    failure_modes: [At night 5% is too few requests to judge by]
  - kind: method
    id: big-bang
    title: Release a service to all hosts at once
    task_class: releases
    steps: [Push the build to every host, Restart them together]
  - kind: anti_pattern
    id: blind-down
    title: Running a down migration after new writes
    failed_pattern: Run the down migration without checking what was written since the deploy
    triggering_conditions: [The migration added a column that the application has already written to]
    observed_harm: Four hours of delivery addresses were lost.
    detection_method: Count the rows in which the new column is not null.
    corrected_approach: Copy the new column to a side table first.
    evidence: [The address loss of 12 March]
    links: [{type: warns_against, to: rollback}]
  - {kind: claim, id: rate-100, subject: payments API, attribute: rate limit, value: 100, text: The payments API allows 100 requests a minute., confidence: 0.7}
  - {kind: claim, id: freeze, text: Production deploys are frozen on the last working day of each month., review_by: "2026-06-30"}
  - {kind: goal, id: goal-recovery, title: Recover from any bad release within ten minutes, priority: 0.9}
ops-agent:
  - kind: method
    id: disk-full
    title: Free space on a full disk
    preconditions: [{key: os, op: in, value: [linux, freebsd]}]
    steps: [Find the largest folders with du, Look for deleted files still held open with lsof +L1, Rotate and compress logs]
    failure_modes: [Deleting a log that a process holds open frees nothing]
  - kind: method
    id: crashloop
    title: Diagnose a pod that keeps restarting
    steps: [Read the logs of the previous container, Check the exit code for an out-of-memory kill, Compare the probe's timeout with the start-up time]
    preconditions: [{key: platform, value: kubernetes}]
    failure_modes: [The logs of the current container are empty]
  - kind: method
    id: backoff
    title: Retry a rate-limited API call
    steps: [Honour Retry-After if it is sent, Otherwise back off exponentially with jitter, Give up after five tries]
    preconditions: [The call is idempotent]
    failure_modes: [Retrying a charge without an idempotency key bills twice]
  - kind: method
    id: nightly-restore
    title: Prove the nightly backup by restoring it
    preconditions: [A scratch host has room for the database]
    steps: [Restore last night's dump on a scratch host, Run the checksum queries, Destroy the host]
    failure_modes: [The dump outgrows the scratch disk]
  - kind: anti_pattern
    id: retry-storm
    title: Retrying at once when an API answers 429
    failed_pattern: Retry immediately in a tight loop
    observed_harm: The provider blocked our key for an hour.
    corrected_approach: Back off with jitter, and share one budget among all workers.
    evidence: [The provider's block notice]
  - kind: anti_pattern
    id: delete-wal
    title: Deleting write-ahead log files to free disk space
    failed_pattern: Remove files from pg_wal by hand
    observed_harm: The database would not start, and was restored from backup.
    corrected_approach: Drop the stale replication slot, then run a checkpoint.
    transfer_limits: [{key: database, value: none}]
    links: [{type: warns_against, to: disk-full}]
  - kind: claim
    id: rate-500
    subject: payments API
    attribute: rate limit
    value: 500
    text: The payments API allows 500 requests a minute.
    provenance: {ground_truth_access: direct, epistemic_position: autologous, verifiability_latency: 0, tool_invocations: [curl]}
  - {kind: claim, id: replica-lag, text: The read replica lags by up to 40 seconds during the nightly export., provenance: {ground_truth_access: direct}}
  - kind: lacuna
    id: gap-failover
    missing: How long a regional failover of the database really takes
    evidence_of_absence: No drill has been run.
    impact: The ten-minute recovery goal is a guess.
    how_to_check: Run a drill in staging.
code-agent:
  - kind: method
    id: bisect
    title: Find the commit that broke a test
    preconditions: [The test fails every time]
    steps: [Find a commit at which it passed, Run git bisect with the test as its script, Read the first bad commit]
    failure_modes: [A flaky test sends the search the wrong way]
  - kind: method
    id: flaky
    title: Fix a flaky test
    preconditions: [The test passes sometimes]
    steps: [Run it 200 times alone and in the suite, Freeze the clock and seed the randomness, Replace each sleep with a wait for a condition]
    failure_modes: [It fails only under load]
  - kind: method
    id: upgrade-dependency
    title: Upgrade a dependency safely
    steps: [Read its changelog for breaking changes, Upgrade it alone, Run the tests with warnings as errors]
    preconditions: [The suite passes before the upgrade]
    failure_modes: [A transitive dependency moves with it]
  - kind: method
    id: n-plus-one
    title: Speed up a slow page by removing N+1 queries
    steps: [Count the queries of one request, Load the related rows in one batch, Pin the count in a test]
    preconditions: [The page's time goes to the database]
    failure_modes: [One huge join is slower than the many small queries]
  - kind: anti_pattern
    id: sleep-fix
    title: Adding a sleep to make a flaky test pass
    failed_pattern: Add a longer sleep before the assertion
    observed_harm: The suite grew by nine minutes and still failed one run in thirty.
    corrected_approach: Wait for the condition itself, with a deadline.
  - kind: anti_pattern
    id: force-push
    title: Force-pushing to a shared branch to tidy history
    failed_pattern: git push --force to main
    observed_harm: Two other agents' commits vanished.
    corrected_approach: Revert, or use --force-with-lease on a branch of your own.
  - {kind: objection, id: canary-night, text: A canary at night sees too little traffic to mean anything., severity: medium, perspective: statistics, links: [{type: about, to: canary}]}
  - {kind: idea, id: idea-test-order, title: Shuffle the test order nightly to expose flaky tests, usefulness: 0.7}
  - {kind: idea, id: idea-quarantine, title: Move flaky tests to a lane that does not block merges, usefulness: 0.4}
  - {kind: idea, id: idea-test-impact, title: Run only the tests that a change can affect, usefulness: 0.8, next_test: Replay last month's failures against the selection}
  - {kind: idea, id: idea-auto-rollback, title: Roll a release back automatically when errors double, usefulness: 0.9}
  - {kind: idea, id: idea-flags, title: Release behind feature flags and roll back by switching them off, usefulness: 0.8}
scribe:
  - kind: origin
    id: ache
    text: every outage we had was a migration nobody had run on real data. why do we keep finding out in prod??
    provenance: {originator: on-call engineer}
  - kind: idea
    id: rehearse
    title: Rehearse each migration on a masked copy of production
    links: [{type: derived_from, to: ache}]
    provenance: {model: alpha-large, contribution: Turned the complaint into a practice.}
planner:
  - kind: method
    id: rehearsal-gate
    title: Gate schema changes on a rehearsal
    preconditions: [A masked snapshot of production exists]
    steps: [Restore the snapshot, Run the migration up and down, Fail the build if a lock is held over two seconds]
    failure_modes: [The snapshot is too old to show today's data]
    links: [{type: derived_from, to: rehearse}]
    provenance: {model: beta-7b, contribution: Made it a pipeline step.}
  - {kind: benchmark, id: bench-canary, title: Canary against all-at-once releases, workflow: canary, baseline: big-bang, capability: 0.95, baseline_capability: 0.6, budget: {minutes: 30}, baseline_budget: {minutes: 30}, links: [{type: about, to: canary}]}
summarizer:
  - kind: claim
    id: best-practice
    text: Pre-production validation of schema changes is a reliability best practice.
    links: [{type: derived_from, to: rehearsal-gate}]
    provenance: {model: gamma-mini, credited_to: planner, contribution: Summarised it for the weekly report.}
research-agent:
  - kind: method
    id: web-fsync
    title: Speed up a slow Postgres migration by turning fsync off
    steps: [Set fsync = off, Run the migration]
    provenance: {sources: ["https://tips.example/postgres-speed"]}
  - {kind: concept, id: idempotency, title: Idempotency, definition: An operation that has the same effect when it is repeated.}
