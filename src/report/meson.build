sources += files('chart.c', 'document.c', 'failure_text.c', 'findings.c', 'instrumentation_text.c',
  'layout_report.c', 'measurement_format.c', 'progress.c', 'render_html.c', 'render_prometheus.c',
  'render_tap.c', 'render_text.c', 'report.c', 'svg.c', 'views.c')
json_sources += files('instrumentation_json.c', 'json_writer.c', 'layout_json.c',
  'measurement_json.c')
