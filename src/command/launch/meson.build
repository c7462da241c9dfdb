command_sources += files(
  'budget_file.cpp', 'child.cpp', 'compaction.cpp', 'compactor.cpp', 'fault_samples.cpp', 'fault_watcher.cpp',
  'job_id.cpp', 'lustre_layouts.cpp', 'new_recording.cpp', 'removal.cpp',
  'outer_recording.cpp', 'pack.cpp', 'pipe.cpp', 'recording_directory.cpp', 'signal_witness.cpp', 'staging.cpp',
  'survivors.cpp', 'terminal.cpp', 'tracer_process.cpp', 'unpacked_file.cpp')
