sources += files('help.c', 'option_table.c', 'options.c')
