/* The library hides exports from dlsym by changing their versions; see intercept/probes.cpp. Among the data, that needs
   no mprotect, which a sandbox may forbid and two threads could undo for each other. */
SECTIONS { .gnu.version : { *(.gnu.version) } } INSERT AFTER .data;
