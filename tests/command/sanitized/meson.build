fuzzers = {'darshan': {}, 'recording': {}, 'traces': {}}
if has_database
  fuzzers += {'jobs': {'dependencies': [reader, sqlite_cpp, sqlite],
                       'objects': get_option('fuzzers') ? command.extract_objects(database_sources) : []}}
endif
foreach name, settings : fuzzers
  # The usual build has them too, so that they keep up with the readers and are linted.
  build_target('fuzz_' + name, 'fuzz_' + name + '.cpp',
    target_type: get_option('fuzzers') ? 'executable' : 'static_library', link_args: '-fsanitize=fuzzer',
    kwargs: {'dependencies': reader} + settings + (get_option('fuzzers') ? {} : quickly))
endforeach
