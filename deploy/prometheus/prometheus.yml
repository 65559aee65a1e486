# For compose.yaml. The dashboards and alerts need this job's name and the service label.
global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  - job_name: antiphon
    static_configs:
      - {targets: ["gateway:9464"], labels: {service: gateway}}
      - {targets: ["asr:9464"], labels: {service: asr}}
      - {targets: ["predictor:9464"], labels: {service: predictor}}
      - {targets: ["llm:9464"], labels: {service: llm}}
      - {targets: ["lm:9464"], labels: {service: lm}}
      - {targets: ["acoustic:9464"], labels: {service: acoustic}}
      - {targets: ["vocoder:9464"], labels: {service: vocoder}}
      - {targets: ["tts:9464"], labels: {service: tts}}
      - {targets: ["pronunciation:9464"], labels: {service: pronunciation}}
