# The scrape job for Kubernetes. The dashboards and alerts need its name and the service label, and
# the load-scaling component needs the namespace and pod labels.
scrape_configs:
  - job_name: antiphon
    scrape_interval: 15s
    kubernetes_sd_configs:
      - {role: pod, namespaces: {names: [antiphon]}}
    relabel_configs:
      - {source_labels: [__meta_kubernetes_pod_container_port_name], regex: metrics, action: keep}
      - {source_labels: [__meta_kubernetes_pod_label_app_kubernetes_io_component], target_label: service}
      - {source_labels: [__meta_kubernetes_namespace], target_label: namespace}
      - {source_labels: [__meta_kubernetes_pod_name], target_label: pod}
