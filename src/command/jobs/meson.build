sqlite = dependency('sqlite3', include_type: 'system', required: get_option('sqlite'))
# Debian's package has no file for pkg-config.
sqlite_cpp = meson.get_compiler('cpp').find_library('SQLiteCpp', has_headers: 'SQLiteCpp/SQLiteCpp.h',
                                                    required: get_option('sqlite'))
has_database = sqlite.found() and sqlite_cpp.found()
optional_parts += {'database of jobs (SQLiteCpp)': has_database}
if has_database
  database_sources = files('database.cpp', 'sums.cpp', 'tables.cpp')
  command_sources += database_sources + files('adding.cpp', 'inputs.cpp', 'summary.cpp')
  command_dependencies += [sqlite_cpp, sqlite]
else
  command_sources += files('without_database.cpp')
endif
