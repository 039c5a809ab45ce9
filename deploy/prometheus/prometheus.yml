global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: veriroute
    # A scaled service has an address for each replica, and each keeps its own counters.
    dns_sd_configs:
      - names: [reader, ingest, ensemble, scorer, resolver, assigner, trainer, agents, gateway]
        type: A
        port: 9420
        refresh_interval: 15s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: process
