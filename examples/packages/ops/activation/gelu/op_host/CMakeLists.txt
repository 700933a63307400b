add_modules_sources(OPTYPE gelu)
