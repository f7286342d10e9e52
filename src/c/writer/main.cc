// The build runs this program, which writes the C interface's header, its source and its Fortran module.
#include <fmt/core.h>

#include <fstream>
#include <span>
#include <sstream>

#include "c/writer/functions.hh"

namespace {

void write(const char* path, const std::string& text) {
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(path);
  file << text << std::flush;
}

std::string filled(const char* path, std::string_view gap, const std::string& filling) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str().replace(text.view().find(gap), gap.size(), filling);
}

}  // namespace

int main(int count, char** given) try {
  using namespace batchlas::c;
  const std::span paths(given, count);
  if (paths.size() != 5) throw std::invalid_argument("the arguments are HEADER SOURCE MODULE MODULE_TEMPLATE");
  const std::vector<Function> all = functions();
  write(paths[1], c_header(all));
  write(paths[2], cpp_source(all));
  write(paths[3], filled(paths[4], "@ops@\n", fortran_interfaces(all)));
  return 0;
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "The C interface was not written: %s\n", error.what()));
  return 1;
}
