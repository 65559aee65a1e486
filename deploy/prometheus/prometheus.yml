# For compose.yaml. The dashboards and alerts need this job's name and the service label.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: antiphon
    dns_sd_configs: # a service's name resolves to all of its replicas
      - names: [gateway, asr, predictor, llm, lm, acoustic, vocoder, tts, pronunciation]
        type: A
        port: 9464
        refresh_interval: 5s
    relabel_configs:
      - {source_labels: [__meta_dns_name], target_label: service}
