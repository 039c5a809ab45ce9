# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a service is down when its last replica fails or vanishes
    interval: 1m
    input_series:
      - {series: 'up{job="veriroute", process="scorer", instance="a"}', values: 1x4 0x10}
      - {series: 'up{job="veriroute", process="scorer", instance="b"}', values: 1x15}
      - {series: 'up{job="veriroute", process="ingest"}', values: 1x4 0x10}
      - {series: 'up{job="veriroute", process="trainer"}', values: 1x4 stale}
      - {series: veriroute_state_readable, values: 1x4 0x10}
    alert_rule_test:
      - {eval_time: 6m, alertname: ServiceDown}
      - eval_time: 8m
        alertname: ServiceDown
        exp_alerts:
          - exp_labels: {severity: critical, process: ingest}
            exp_annotations: {summary: No replica of ingest answers.}
          - exp_labels: {severity: critical, process: trainer}
            exp_annotations: {summary: No replica of trainer answers.}
      - {eval_time: 4m, alertname: StateUnreadable}
      - eval_time: 8m
        alertname: StateUnreadable
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "State cannot be read, so most other alerts are blind."}

  - name: an unheld shard alerts through its worker's restarts, and a rebalance does not
    interval: 15s
    input_series:
      - series: 'veriroute_unheld_shards{service="ingest"}'
        values: 0x4 2x4 stale _ 2x4 stale _ 2x4 0x8
      - {series: 'veriroute_unheld_shards{service="scorer"}', values: 0x8 4x2 0x20}
    alert_rule_test:
      - {eval_time: 3m, alertname: ShardUnheld}
      - eval_time: 5m
        alertname: ShardUnheld
        exp_alerts:
          - exp_labels: {severity: critical, service: ingest}
            exp_annotations: {summary: No worker holds a shard of ingest.}
      - {eval_time: 7m, alertname: ShardUnheld}

  - name: lag alerts only if it is large and does not fall
    interval: 1m
    input_series:
      - {series: 'veriroute_lag_messages{service="scorer"}', values: 500+10x30}
      - {series: 'veriroute_lag_messages{service="ingest"}', values: 90000-1000x30}
      - {series: 'veriroute_lag_messages{service="resolver"}', values: 5+1x30}
    alert_rule_test:
      - {eval_time: 5m, alertname: ServiceLagging}
      - eval_time: 25m
        alertname: ServiceLagging
        exp_alerts:
          - exp_labels: {severity: warning, service: scorer}
            exp_annotations: {summary: scorer is behind and is not catching up.}

  - name: new dead letters and solver failures alert for half an hour
    interval: 1m
    input_series:
      - {series: veriroute_kept_dead_letters, values: 7x9 8x60}
      - {series: veriroute_solver_failures_total, values: 0x9 1x60}
    alert_rule_test:
      - {eval_time: 9m, alertname: DeadLetters}
      - eval_time: 11m
        alertname: DeadLetters
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Records or messages were refused.}
      - {eval_time: 45m, alertname: DeadLetters}
      - {eval_time: 9m, alertname: SolverFailing}
      - eval_time: 11m
        alertname: SolverFailing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "CBC failed, and windows were assigned greedily."}

  - name: used-up capacity and money alert only while candidates wait
    interval: 1m
    input_series:
      - {series: veriroute_backlog_candidates, values: 0x19 50x30}
      - {series: veriroute_backlog_age_seconds, values: 0x19 90000x30}
      - {series: veriroute_budget_limit, values: 100x50}
      - {series: veriroute_budget_spent, values: 100x50}
      - {series: 'veriroute_agent_capacity_tasks{agent="expert", per="total"}', values: 40x50}
      - {series: 'veriroute_agent_charged_tasks{agent="expert", per="total"}', values: 40x50}
      - {series: 'veriroute_agent_capacity_tasks{agent="crowd", per="day"}', values: 40x50}
      - {series: 'veriroute_agent_charged_tasks{agent="crowd", per="day"}', values: 39x50}
      - {series: 'veriroute_agent_capacity_tasks{agent="bot", per="window"}', values: 5x50}
      - {series: 'veriroute_agent_charged_tasks{agent="bot", per="window"}', values: 5x50}
    alert_rule_test:
      - {eval_time: 19m, alertname: CapacityUsedUp}
      - eval_time: 40m
        alertname: CapacityUsedUp
        exp_alerts:
          - exp_labels: {severity: info, agent: expert}
            exp_annotations: {summary: "expert has no capacity left, and candidates wait."}
      - {eval_time: 19m, alertname: BudgetUsedUp}
      - eval_time: 40m
        alertname: BudgetUsedUp
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: "The budget is spent, and candidates wait."}
      - {eval_time: 19m, alertname: BacklogOld}
      - eval_time: 40m
        alertname: BacklogOld
        exp_alerts:
          - exp_labels: {severity: info}
            exp_annotations: {summary: Candidates that are worth a task have waited for over a day.}

  - name: a model that is unsure is not failing
    interval: 1m
    input_series:
      - {series: 'veriroute_llm_tasks_total{agent="short", outcome="yes"}', values: 0+5x20}
      - {series: 'veriroute_llm_tasks_total{agent="short", outcome="cut_off"}', values: 0+5x20}
      - {series: 'veriroute_llm_tasks_total{agent="shy", outcome="unsure"}', values: 0+9x20}
      - {series: 'veriroute_llm_tasks_total{agent="shy", outcome="released"}', values: 0+1x20}
    alert_rule_test:
      - eval_time: 10m
        alertname: LlmFailing
        exp_alerts:
          - exp_labels: {severity: warning, agent: short}
            exp_annotations: {summary: Over a quarter of the tasks of short get no answer.}

  - name: a change alerts for six hours from when it is noticed
    interval: 5m
    input_series:
      - {series: 'veriroute_agent_change_timestamp_seconds{agent="crowd"}', values: 0x95 600x99}
      - {series: 'veriroute_agent_change_timestamp_seconds{agent="llm"}', values: 0x195}
      - {series: 'veriroute_system_change_timestamp_seconds{system="crf"}', values: 0x95 600x99}
      - {series: 'veriroute_system_change_timestamp_seconds{system="rules"}', values: 0x195}
    alert_rule_test:
      - {eval_time: 1h, alertname: AgentChanged}
      - eval_time: 8h
        alertname: AgentChanged
        exp_alerts:
          - exp_labels: {severity: warning, agent: crowd}
            exp_annotations: {summary: The accuracy of crowd has changed.}
      - {eval_time: 15h, alertname: AgentChanged}
      - {eval_time: 1h, alertname: SystemChanged}
      - eval_time: 8h
        alertname: SystemChanged
        exp_alerts:
          - exp_labels: {severity: warning, system: crf}
            exp_annotations: {summary: The agreement of crf with other systems has changed.}
      - {eval_time: 15h, alertname: SystemChanged}

  - name: a recent change alerts even if it was noticed before the first scrape
    interval: 1m
    input_series:
      - {series: 'veriroute_agent_change_timestamp_seconds{agent="crowd"}', values: 1x5}
    alert_rule_test:
      - eval_time: 2m
        alertname: AgentChanged
        exp_alerts:
          - exp_labels: {severity: warning, agent: crowd}
            exp_annotations: {summary: The accuracy of crowd has changed.}

  - name: drift among the ready documents alerts
    interval: 1m
    input_series:
      - {series: veriroute_ready_drift_timestamp_seconds, values: 0x9 600x9}
    alert_rule_test:
      - {eval_time: 5m, alertname: ReadyDrifted}
      - eval_time: 12m
        alertname: ReadyDrifted
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: Audits find ready documents wrong more often than max_error.}

  - name: quality alerts wait for enough evidence
    interval: 1m
    input_series:
      - {series: 'veriroute_agent_weight{agent="coin"}', values: 0x50}
      - {series: 'veriroute_agent_tested_answers{agent="coin"}', values: 60x50}
      - {series: 'veriroute_agent_weight{agent="new"}', values: 0x50}
      - {series: 'veriroute_agent_tested_answers{agent="new"}', values: 5x50}
      - {series: 'veriroute_agent_weight{agent="crowd"}', values: 2x50}
      - {series: 'veriroute_agent_tested_answers{agent="crowd"}', values: 60x50}
      - {series: 'veriroute_estimated_precision_ratio{bound="value"}', values: 0.7x50}
      - {series: 'veriroute_estimated_precision_ratio{bound="high"}', values: 0.9x19 0.75x30}
    alert_rule_test:
      - eval_time: 20m
        alertname: AgentUseless
        exp_alerts:
          - exp_labels: {severity: warning, agent: coin}
            exp_annotations: {summary: The verdicts of coin tell next to nothing.}
      - {eval_time: 19m, alertname: PrecisionLow}
      - eval_time: 40m
        alertname: PrecisionLow
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The whole 95% interval of precision is below 80%.}

  - name: trouble with models alerts at once
    interval: 1m
    input_series:
      - {series: veriroute_training_failed, values: 0 0 1}
      - {series: veriroute_model_damaged, values: 0 0 1}
    alert_rule_test:
      - {eval_time: 1m, alertname: TrainingFailed}
      - eval_time: 2m
        alertname: TrainingFailed
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: The last training failed. The live model goes on serving.}
      - {eval_time: 1m, alertname: ModelDamaged}
      - eval_time: 2m
        alertname: ModelDamaged
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "The promoted model is damaged, and an older one serves."}
