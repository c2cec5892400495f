sources += files('bucket_kernels.c', 'bucket_ranking.c', 'bucket_verification.c', 'code_generator.c',
  'distribution.c', 'fit.c', 'layout.c', 'layout_advice.c', 'layout_parse.c', 'recommend.c',
  'tick_scale.c')
