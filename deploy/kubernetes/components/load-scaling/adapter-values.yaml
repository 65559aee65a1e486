# Values for prometheus-adapter's Helm chart, with which it serves antiphon_load as a metric of pods.
# The labels come from the scrape job in deploy/prometheus/kubernetes.yml.
rules:
  custom:
    - seriesQuery: antiphon_load{namespace!="", pod!=""}
      resources:
        overrides:
          namespace: {resource: namespace}
          pod: {resource: pod}
      metricsQuery: max by (<<.GroupBy>>) (<<.Series>>{<<.LabelMatchers>>})
