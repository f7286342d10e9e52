#pragma once

#include <string>

#include "graph.hh"

namespace huckel {

/// Reads a file that has, for each graph, a line with the number of atoms and then a line for each atom: its degree
/// and its neighbours, counted from 0. Blank lines, and text after a '#', are skipped. Throws std::runtime_error,
/// naming the line, the graph (counted from 0) and the cause, which may be one of limits.hh.
std::vector<Graph> read_graphs(const std::string& path);

}  // namespace huckel
