# The inner make shares its job slots through inherited descriptors, and warns if it finds them closed.
result:
	$(MAKE) -f $(firstword $(MAKEFILE_LIST)) 100.part 200.part 300.part
	sort -n *.part >$@
	wc -l $@

%.part:
	seq $* | tac >$@
