foreach name : ['darshan', 'recording', 'traces']
  # The usual build has them too, so that they keep up with the readers and are linted.
  build_target('fuzz_' + name, 'fuzz_' + name + '.cpp', dependencies: reader,
    target_type: get_option('fuzzers') ? 'executable' : 'static_library',
    link_args: '-fsanitize=fuzzer', kwargs: get_option('fuzzers') ? {} : quickly)
endforeach
