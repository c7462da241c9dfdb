libmpe = shared_library('mpe', mpe_sources, kwargs: mpe)
mpe_libraries += {name: [shared_library('lmpe', lmpe_sources, kwargs: mpe + {'link_with': [libmpe, mpe_common]}), libmpe]}
