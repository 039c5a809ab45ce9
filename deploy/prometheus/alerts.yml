# Each alert has an entry in the runbook, docs/operations.md.
groups:
  - name: veriroute-flow
    rules:
      - alert: ServiceDown
        # A stopped container leaves DNS, so its `up` vanishes instead of falling to 0.
        expr: |
          group by (process) (last_over_time(up{job="veriroute"}[1d]))
          unless group by (process) (up{job="veriroute"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No replica of {{ $labels.process }} answers."}

      - alert: ShardUnheld
        # The range bridges the gaps while a stalled worker restarts, and one good sample clears it.
        expr: min by (service) (min_over_time(veriroute_unheld_shards[1m])) > 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "No worker holds a shard of {{ $labels.service }}."}

      - alert: StateUnreadable
        expr: absent(veriroute_state_readable == 1)
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "State cannot be read, so most other alerts are blind."}

      - alert: ServiceLagging
        expr: |
          max by (service) (min_over_time(veriroute_lag_messages[10m])) > 100
          and max by (service) (delta(veriroute_lag_messages[10m])) >= 0
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.service }} is behind and is not catching up."}

      - alert: DeadLetters
        expr: max(delta(veriroute_kept_dead_letters[30m])) > 0
        labels: {severity: warning}
        annotations: {summary: Records or messages were refused.}

      - alert: SolverFailing
        expr: sum(increase(veriroute_solver_failures_total[30m])) > 0
        labels: {severity: warning}
        annotations: {summary: "CBC failed, and windows were assigned greedily."}

  - name: veriroute-verification
    rules:
      - alert: BacklogOld
        expr: max(veriroute_backlog_age_seconds) > 86400
        for: 15m
        labels: {severity: info}
        annotations: {summary: Candidates that are worth a task have waited for over a day.}

      - alert: CapacityUsedUp
        expr: |
          max by (agent) (
            veriroute_agent_charged_tasks{per!="window"} >= (veriroute_agent_capacity_tasks > 0)
          ) and on () veriroute_backlog_candidates > 0
        for: 15m
        labels: {severity: info}
        annotations: {summary: "{{ $labels.agent }} has no capacity left, and candidates wait."}

      - alert: BudgetUsedUp
        expr: |
          max(veriroute_budget_spent / veriroute_budget_limit) >= 0.99
          and on () veriroute_backlog_candidates > 0
        for: 15m
        labels: {severity: info}
        annotations: {summary: "The budget is spent, and candidates wait."}

      - alert: LlmFailing
        expr: |
          sum by (agent) (rate(veriroute_llm_tasks_total{outcome!~"yes|no|unsure"}[15m]))
          / sum by (agent) (rate(veriroute_llm_tasks_total[15m])) > 0.25
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Over a quarter of the tasks of {{ $labels.agent }} get no answer."}

  - name: veriroute-quality
    rules:
      - alert: AgentChanged
        # The timestamp is when the change began, which can be long before it is noticed.
        expr: |
          max by (agent) (
            changes(veriroute_agent_change_timestamp_seconds[6h]) > 0
            or time() - (veriroute_agent_change_timestamp_seconds > 0) < 6 * 3600
          )
        labels: {severity: warning}
        annotations: {summary: "The accuracy of {{ $labels.agent }} has changed."}

      - alert: SystemChanged
        expr: |
          max by (system) (
            changes(veriroute_system_change_timestamp_seconds[6h]) > 0
            or time() - (veriroute_system_change_timestamp_seconds > 0) < 6 * 3600
          )
        labels: {severity: warning}
        annotations: {summary: "The agreement of {{ $labels.system }} with other systems has changed."}

      - alert: ReadyDrifted
        expr: |
          max(
            changes(veriroute_ready_drift_timestamp_seconds[6h]) > 0
            or time() - (veriroute_ready_drift_timestamp_seconds > 0) < 6 * 3600
          )
        labels: {severity: critical}
        annotations: {summary: Audits find ready documents wrong more often than max_error.}

      - alert: AgentUseless
        expr: max by (agent) (veriroute_agent_weight < 0.2 and veriroute_agent_tested_answers >= 20)
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "The verdicts of {{ $labels.agent }} tell next to nothing."}

      - alert: PrecisionLow
        # Set this bound to what your facts must reach.
        expr: max(veriroute_estimated_precision_ratio{bound="high"}) < 0.8
        for: 15m
        labels: {severity: warning}
        annotations: {summary: The whole 95% interval of precision is below 80%.}

      - alert: TrainingFailed
        expr: max(veriroute_training_failed) == 1
        labels: {severity: warning}
        annotations: {summary: The last training failed. The live model goes on serving.}

      - alert: ModelDamaged
        expr: max(veriroute_model_damaged) == 1
        labels: {severity: critical}
        annotations: {summary: "The promoted model is damaged, and an older one serves."}
