// `batchlas tune --stale`: the tables whose timings a change of families has outdated.
#include <algorithm>

#include "cells.hh"
#include "commands.hh"
#include "files.hh"
#include "runtime/settings.hh"
#include "runtime/text.hh"
#include "tune/table_files.hh"

namespace batchlas::tools {
namespace {

struct Source {
  std::string place;
  std::string text;
};

/// By file name: the tables in `given`, or without it those in effect.
std::map<std::string, Source> sources_in(const std::string& given) {
  std::map<std::string, Source> sources;
  for (const auto& [file, text] : select::embedded_tables()) {
    if (given.empty()) sources[std::string(file)] = {fmt::format("built-in {}", file), std::string(text)};
  }
  const std::string folder = given.empty() ? runtime::settings().tuned_dir : given;
  if (folder.empty()) return sources;
  for (const auto& path : tables_in(folder)) sources[path.filename().string()] = {path.string(), read_file(path)};
  return sources;
}

/// Prints a line if the table is outdated, and returns whether it is.
bool report(const Source& source) {
  const TableFile file = TableFile::parse(source.text, source.place);
  std::vector<std::string> types;
  std::set<std::string> causes;
  for (const std::string& type : file.types()) {
    std::set<std::string> changes = file.changes_since_timing(type);
    if (!changes.empty()) types.push_back(type.empty() ? "all types" : type);
    causes.merge(changes);
  }
  if (types.empty()) return false;
  fmt::print("{}: the rows for {} were timed before a change of {}\n", source.place, runtime::join(types, ", "),
             runtime::join({causes.begin(), causes.end()}, ", "));
  return true;
}

}  // namespace

int list_stale(const TuneOptions& options) {
  const auto ops = cases_of(options.scope);
  bool found = false;
  for (const auto& [name, source] : sources_in(options.folder)) {
    if (std::ranges::count(ops, runtime::split(name, '.').front(), &cases::Case::name) > 0) found |= report(source);
  }
  return found ? 1 : 0;
}

}  // namespace batchlas::tools
