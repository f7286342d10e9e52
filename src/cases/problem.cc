#include <algorithm>
#include <cmath>
#include <optional>

#include "cases/case.hh"
#include "runtime/text.hh"

namespace batchlas::cases {
namespace {

using runtime::fold;
using runtime::parse_number;
using runtime::reject;

/// Keeps sums and byte counts of sizes far from overflow.
constexpr int64_t largest_size = int64_t{1} << 48;

int64_t parse_size(const Case& op, std::string_view name, std::string_view text) {
  const auto value = parse_number<int64_t>(text);
  if (!value || *value < 0 || *value > largest_size) {
    reject("{}: {} is '{}', but must be a whole number from 0 to 2^48", op.name, name, text);
  }
  return *value;
}

DType parse_type(const Case& op, std::string_view text) {
  for (const DType type : scalar_types) {
    if (text == to_string(type)) return type;
  }
  reject("{}: the type is '{}', but must be f32, f64, c64 or c128", op.name, text);
}

std::optional<double> parse_real(std::string_view text) {
  return parse_number<double>(text.starts_with('+') ? text.substr(1) : text);
}

std::optional<std::complex<double>> parse_complex(std::string_view text) {
  if (!text.ends_with('i') && !text.ends_with('j')) return parse_real(text);
  text.remove_suffix(1);
  if (const auto imaginary = parse_real(text)) return std::complex(0.0, *imaginary);
  for (std::size_t sign = text.find_first_of("+-", 1); sign != text.npos; sign = text.find_first_of("+-", sign + 1)) {
    const auto real = parse_real(text.substr(0, sign));
    const auto imaginary = parse_real(text.substr(sign));
    if (real && imaginary) return std::complex(*real, *imaginary);
  }
  return std::nullopt;
}

/// The LAPACK letter of a folded letter or name of flags.hh, or 0.
char parse_letter(std::string_view text) {
  for (const std::string_view name :
       {"notrans", "trans", "conjtrans", "lower",  "upper", "left",      "right",   "nonunit",
        "unit",    "none",  "vectors",   "exact",  "tf32",  "frobenius", "one",     "inf",
        "max",     "add",   "multiply",  "divide", "all",   "thin",      "spectral"}) {
    if (!text.empty() && name.starts_with(text)) return static_cast<char>(name.front() - 'a' + 'A');
  }
  return 0;
}

/// The one spelling of a folded value.
std::string canonical(const Case& op, const Parameter& parameter, const std::string& text) {
  switch (parameter.kind) {
    case Parameter::Kind::Size:
      if (text.ends_with('n') && text != "n")
        return std::to_string(parse_size(op, parameter.name, text.substr(0, text.size() - 1))) + 'n';
      return text == "n" ? text : std::to_string(parse_size(op, parameter.name, text));
    case Parameter::Kind::Flag:
      if (const auto place = fold(parameter.letters).find(text); text.size() == 1 && place != text.npos)
        return parameter.letters.substr(place, 1);
      if (const char letter = parse_letter(text); parameter.letters.find(letter) != text.npos) return {letter};
      reject("{}: {} is '{}', but must be one of the letters {}", op.name, parameter.name, text, parameter.letters);
    case Parameter::Kind::Number:
      if (const auto value = parse_complex(text)) {
        return fmt::format("{}", value->real()) + (value->imag() == 0 ? "" : fmt::format("{:+}i", value->imag()));
      }
      reject("{}: {} is '{}', but must be a number such as -0.5 or 1+2i", op.name, parameter.name, text);
    case Parameter::Kind::Switch:
      break;
  }
  if (text == "1" || text == "true") return "1";
  if (text == "0" || text == "false") return "0";
  reject("{}: {} is '{}', but must be 0 or 1", op.name, parameter.name, text);
}

std::string input_named(const Problem& problem, const std::string& folded) {
  for (const Operand& operand : problem.op().operands(problem)) {
    if (fold(operand.name) == folded && operand.writes == Part::None && operand.dtype != DType::I32)
      return operand.name;
  }
  reject("{}: shared is '{}', but must be a matrix or vector that the call only reads", problem.op().name, folded);
}

double item_bytes(const Operand& operand, Part part) {
  if (part == Part::None || (operand.dtype == DType::I32 && operand.structure != Structure::Derived)) return 0;
  const auto rows = static_cast<double>(operand.rows);
  const auto cols = static_cast<double>(operand.cols);
  const double elements = part == Part::All || rows <= 32 ? rows * cols : rows * (rows + 1) / 2;
  return elements * static_cast<double>(size_of(operand.dtype));
}

}  // namespace

Problem::Problem(const Case& op, DType dtype, int64_t n, int64_t batch, std::string_view settings)
    : dtype(dtype), n(n), batch(batch), op_(&op) {
  for (const Parameter& parameter : op.parameters) values_.push_back(parameter.initial);
  apply(settings);
}

Problem& Problem::set(std::string_view name, std::string_view text) {
  const std::string key = fold(name);
  const std::string value = fold(text);
  if (key == "type") {
    dtype = parse_type(*op_, value);
    return *this;
  }
  for (const auto& [field, target] : {std::pair{"n", &n}, {"batch", &batch}, {"pad", &pad}}) {
    if (key != field) continue;
    *target = parse_size(*op_, key, value);
    return *this;
  }
  if (key == "layout") {
    row_major = canonical(*op_, cases::flag("layout", "CR"), value) == "R";
    return *this;
  }
  if (key == "shared") {
    shared = input_named(*this, value);
    return *this;
  }
  std::string names = "type, n, batch, pad, layout, shared";
  for (std::size_t index = 0; index < values_.size(); ++index) {
    const Parameter& parameter = op_->parameters[index];
    names += ", " + parameter.name;
    if (key != fold(parameter.name)) continue;
    values_[index] = canonical(*op_, parameter, value);
    return *this;
  }
  reject("{}: there is no parameter '{}'; it takes {}", op_->name, name, names);
}

Problem& Problem::apply(std::string_view settings) {
  for (const std::string_view setting : runtime::words(settings)) {
    const auto pieces = runtime::split(setting, '=');
    if (pieces.size() != 2) reject("{}: '{}' is not of the form name=value", op_->name, setting);
    set(pieces[0], pieces[1]);
  }
  return *this;
}

bool Problem::has(std::string_view name) const {
  return std::ranges::count(op_->parameters, name, &Parameter::name) > 0;
}

const std::string& Problem::text(std::string_view name) const {
  return values_.at(std::ranges::find(op_->parameters, name, &Parameter::name) - op_->parameters.begin());
}

int64_t Problem::size(std::string_view name) const {
  const std::string_view value = text(name);
  if (!value.ends_with('n')) return parse_number<int64_t>(value).value_or(0);
  const int64_t multiple = parse_number<int64_t>(value.substr(0, value.size() - 1)).value_or(1);
  if (n > 0 && multiple > largest_size / n) reject("{}: {} is '{}', which is above 2^48", op_->name, name, value);
  return multiple * n;
}

std::complex<double> Problem::number(std::string_view name) const {
  const std::complex<double> value = parse_complex(text(name)).value_or(NAN);
  return is_complex(dtype) ? value : value.real();
}

std::string Problem::settings() const {
  std::vector<std::string> changed;
  if (pad != 0) changed.push_back(fmt::format("pad={}", pad));
  for (const Parameter& parameter : op_->parameters) {
    if (text(parameter.name) != parameter.initial) changed.push_back(parameter.name + "=" + text(parameter.name));
  }
  if (row_major) changed.emplace_back("layout=R");
  if (!shared.empty()) changed.push_back("shared=" + shared);
  return runtime::join(changed, " ");
}

std::string Problem::describe() const {
  return std::string(
      runtime::trim(fmt::format("{} type={} n={} batch={} {}", op_->name, to_string(dtype), n, batch, settings())));
}

double Problem::mean_over_items(double (*measure)(const Problem&)) const {
  if (!ragged()) return measure(*this);
  constexpr int period = 121;
  double total = 0;
  for (int item = 0; item < period; ++item) {
    Problem single = *this;
    single.n = active_size(n, item);
    for (const Parameter& parameter : op_->parameters) {
      if (parameter.kind == Parameter::Kind::Size)
        single.set(parameter.name, std::to_string(active_size(size(parameter.name), item)));
    }
    total += measure(single);
  }
  return total / period;
}

double Problem::flops() const { return mean_over_items(op_->flops) * (is_complex(dtype) ? 4 : 1); }

double Problem::bytes() const {
  return mean_over_items([](const Problem& problem) {
    double total = 0;
    for (const Operand& operand : problem.op().operands(problem)) {
      const auto users = static_cast<double>(operand.name == problem.shared ? std::max<int64_t>(problem.batch, 1) : 1);
      total += item_bytes(operand, operand.reads) / users + item_bytes(operand, operand.writes);
    }
    return total;
  });
}

int64_t Problem::batch_filling(int64_t operand_bytes) const {
  double largest = static_cast<double>(size_of(dtype));
  for (const Operand& operand : op_->operands(*this)) largest = std::max(largest, item_bytes(operand, Part::All));
  return std::max<int64_t>(1, static_cast<int64_t>(static_cast<double>(operand_bytes) / largest));
}

std::size_t Problem::buffer_size(Queue& queue) const { return op_->bind(*this, Operands(*this)).buffer_size(queue); }

}  // namespace batchlas::cases
