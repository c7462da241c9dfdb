executable('play_steps', 'play_steps.cpp', dependencies: threads, kwargs: quickly)
