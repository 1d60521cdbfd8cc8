// A nest that finds a band of ranks, as what its targets need: the words of each element, and where
// those of each rank go. Planners see words only as i32 or i64.
#ifndef FOLDC_LOWER_RANKING_H
#define FOLDC_LOWER_RANKING_H

#include "lower/loops.h"

enum { MAX_SLIDING_DIMS = 3 };

// What both forms have.
typedef struct {
    Ranges *ranges;
    Nodes words;   // of an element
    Loop ranks;    // over the band
    Node *first;   // the rank at its first step, which may be any number
    Nodes results; // variables: the words of the element that has the current rank
    Stores stores;
} Band;

// Each row is ranked by itself.
typedef struct {
    Band band;
    Loops kept, folded;
    Node *count, *most; // elements in the current row, and in any
} RankedRows;

// A tile's elements are sorted once, for all of the windows in it, which then slide along its
// lines. The last word of each element ends in its number in the tile, which is line * pitch +
// column. An output is numbered as its window's first element is.
typedef struct {
    Band band;
    // Variables. `line` is that of an element, of an output among the tile's lines of outputs, or
    // of a window, as each expression needs.
    Node *tile, *line, *column, *other_line;
    Node *tiles, *lines, *pitch;
    Node *output_lines, *output_columns;
    Node *window_lines, *window_columns;
    Node *output_line; // of an output's line: that of its window's first element
    Node *window_line; // of a window's line: how many lines past the first it lies
    Node *is_output;   // false past the edges
    Type key;          // of the sort's first word, before it was widened
    Node *holds_line;  // whether the window on an output's line has elements of `other_line`
} RankedTiles;

// The kernel must be lowered to one stage.
RankedRows ranking_rows(const Kernel *kernel, Node *when);
// Whether its keys are bytes, in two windows, which suits histograms.
bool ranking_is_of_bytes(const Kernel *kernel);
// The calls in which neighbouring windows share enough of their elements for tiles.
Node *ranking_slides(const Kernel *kernel);
// The most windows that lie a step apart, and so could be in one tile.
Node *ranking_run(Graph *g, const Window *window);
// Along each window, a tile has so many of those, and the elements that they read.
RankedTiles ranking_tiles(const Kernel *kernel, Node *when, Nodes outputs, Nodes elements);
int band_bytes(const Band *band); // of an element

#endif
