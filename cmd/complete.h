/* The engine behind shell completion. It walks the argp tables, so it cannot drift from them. */
#pragma once

/*
 * `ktrace __complete PROGRAM WORD... CURRENT` prints what CURRENT could become: a line for each
 * word, with a tab before any description. A lone line ":files", ":dirs" or ":command N" asks the
 * shell for its own completion instead; N is the position of the word that names the program.
 */
int complete_words(char **words);
