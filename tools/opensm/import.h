/* ibsmquery import-opensm: turns OpenSM's files into an ibsmd.conf, and takes its LIDs over. */
#pragma once

/* argv[0] is the command's name. Returns the exit status. */
int import_opensm_main(int argc, char **argv);
