#include "descriptions/description.hh"

#include <algorithm>
#include <stdexcept>

#include "descriptions/reflection.hh"
#include "runtime/text.hh"

namespace batchlas::descriptions {
namespace {

std::vector<const Description*>& registry() {
  static auto& descriptions = *new std::vector<const Description*>;
  return descriptions;
}

}  // namespace

Parameter input(Parameter array) {
  array.input = true;
  return array;
}

Parameter vectors(Parameter array) {
  array.vector = true;
  return array;
}

Parameter reals(Parameter array) {
  array.real = true;
  return array;
}

Parameter optional(Parameter array) {
  array.optional = true;
  return array;
}

void set_choices(Parameter& flag, std::span<const std::string_view> spellings) {
  for (std::size_t index = 0; index < spellings.size(); ++index) {
    const std::string_view spelling = spellings[index];
    const std::string_view word = last_word(spelling);
    if (runtime::parse_number<int>(word)) continue;
    flag.flag_type = last_word(spelling.substr(0, spelling.rfind("::")));
    flag.choices.push_back({word, static_cast<char>('A' + index)});
  }
}

const Description& add(Description description, std::span<const Parameter> marked) {
  for (const Parameter& array : marked) {
    const auto option = std::ranges::find(description.options, array.name, &Parameter::name);
    if (option == description.options.end())
      throw std::logic_error(fmt::format("{} has no option '{}' to mark", description.name, array.name));
    *option = array;
  }
  const auto place = std::ranges::upper_bound(registry(), description.name, {}, &Description::name);
  return **registry().insert(place, new Description(std::move(description)));
}

const std::vector<const Description*>& all() { return registry(); }

}  // namespace batchlas::descriptions
