# The package is pure Python, so one folder serves every interpreter. It finds the libraries two folders up.
install_subdir('iogauge', install_dir: get_option('libdir') / 'python', exclude_directories: '__pycache__')
