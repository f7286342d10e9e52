#include "select/operation.hh"

#include <algorithm>

#include "runtime/text.hh"

namespace batchlas::select {
namespace {

std::vector<const Operation*>& registry() {
  static auto& all = *new std::vector<const Operation*>;
  return all;
}

std::vector<Candidate> candidates_of(const Family& family) {
  if (family.knobs.size() > Knobs::capacity) throw std::logic_error(family.name + " has too many knobs");
  std::vector<Candidate> all{{&family, {}, family.name}};
  for (std::size_t place = 0; place < family.knobs.size(); ++place) {
    const Knob& knob = family.knobs[place];
    std::vector<Candidate> longer;
    for (const Candidate& shorter : all) {
      for (const int value : knob.values) {
        Candidate& candidate = longer.emplace_back(shorter);
        candidate.knobs.names[place] = knob.name;
        candidate.knobs.values[place] = value;
        candidate.spelling += fmt::format(":{}={}", knob.name, value);
      }
    }
    all = std::move(longer);
  }
  return all;
}

/// Whether `parts`, a spelling split at its colons, names the candidate. A knob is "name=value", or a value in its
/// place.
bool names(const std::vector<std::string_view>& parts, const Candidate& candidate) {
  const auto& knobs = candidate.family->knobs;
  if (parts.front() != candidate.family->name || parts.size() - 1 > knobs.size()) return false;
  for (std::size_t part = 1; part < parts.size(); ++part) {
    const auto sides = runtime::split(parts[part], '=');
    const auto place =
        sides.size() == 1
            ? part - 1
            : static_cast<std::size_t>(std::ranges::find(knobs, sides.front(), &Knob::name) - knobs.begin());
    if (sides.size() > 2 || place == knobs.size()) return false;
    if (runtime::parse_number<int>(sides.back()) != candidate.knobs.values[place]) return false;
  }
  return true;
}

}  // namespace

const KeyField* find_field(const std::vector<KeyField>& fields, std::string_view name) {
  const auto found =
      std::ranges::find(fields, runtime::fold(name), [](const KeyField& field) { return runtime::fold(field.name); });
  return found == fields.end() ? nullptr : &*found;
}

int Knobs::operator[](const char* name) const {
  for (int place = 0; place < capacity && names[place] != nullptr; ++place) {
    if (std::string_view(name) == names[place]) return values[place];
  }
  throw std::logic_error(fmt::format("this family has no knob '{}'", name));
}

Operation::Operation(std::string name, std::vector<KeyField> fields, std::vector<Family> families)
    : name_(std::move(name)), fields_(std::move(fields)), families_(std::move(families)) {
  for (const Family& family : families_) {
    for (Candidate& candidate : candidates_of(family)) {
      candidate.label = name_ + ' ' + candidate.spelling;
      if (family.serves(true)) gpu_candidates_.push_back(candidate);
      if (family.serves(false)) cpu_candidates_.push_back(candidate);
    }
  }
  registry().insert(std::ranges::upper_bound(registry(), name_, {}, &Operation::name), this);
}

Operation::~Operation() { std::erase(registry(), this); }

std::vector<const Candidate*> Operation::named_by(std::string_view spelling, bool gpu) const {
  const auto parts = runtime::split(spelling, ':');
  std::vector<const Candidate*> named;
  for (const Candidate& candidate : candidates(gpu)) {
    if (names(parts, candidate)) named.push_back(&candidate);
  }
  return named;
}

std::vector<const Candidate*> Operation::resolve(std::string_view spelling, bool gpu) const {
  if (auto named = named_by(spelling, gpu); !named.empty()) return named;
  std::vector<std::string> valid;
  for (const Candidate& candidate : candidates(gpu)) valid.push_back(candidate.spelling);
  runtime::reject("{}: '{}' is not a route on {}; the routes are {}", name_, spelling, gpu ? "a GPU" : "the CPU",
                  runtime::join(valid, ", "));
}

std::string Operation::describe(const Key& key) const {
  std::vector<std::string> pairs;
  for (const KeyField& field : fields_) {
    const KeyValue& value = key.at(pairs.size());
    pairs.push_back(field.name + '=' + (field.exact() ? std::string(value.word) : std::to_string(value.number)));
  }
  return runtime::join(pairs, " ");
}

const std::vector<const Operation*>& operations() { return registry(); }

const Operation& find_operation(std::string_view name) {
  const std::string folded = runtime::fold(name);
  const auto found = std::ranges::find(operations(), folded, &Operation::name);
  if (found != operations().end()) return **found;
  std::vector<std::string> valid;
  for (const Operation* operation : operations()) valid.push_back(operation->name());
  runtime::reject("there is no op '{}'; the ops are {}", name, runtime::join(valid, ", "));
}

}  // namespace batchlas::select
