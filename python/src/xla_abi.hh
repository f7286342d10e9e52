// The part of XLA's foreign function interface, major version 0, that a handler of plain buffers needs. The layouts are
// its stable C ABI; declaring them here keeps jaxlib out of the build.
#pragma once

#include <cstddef>
#include <cstdint>

namespace batchlas::python::xla {

/// These layouts are the same in all versions up to it.
constexpr int newest_minor_version = 3;

struct Context;
struct Error;

struct Extension {
  static constexpr int asks_for_metadata = 1;
  std::size_t size;
  int kind;
  Extension* next;
};

/// Every structure opens with its size and a list of extensions.
struct Header {
  std::size_t size;
  Extension* extensions = nullptr;
};

struct Version {
  Header header;
  int major;
  int minor;
};

struct Metadata {
  std::size_t size;
  Version version;
  uint32_t traits;
};

struct MetadataExtension {
  Extension extension;
  Metadata* metadata;
};

enum class Type : uint32_t { I32 = 4, F32 = 11, F64 = 12, C64 = 15, C128 = 18 };  // NOLINT(performance-enum-size)

/// Row-major.
struct Buffer {
  Header header;
  Type type;
  void* data;
  int64_t rank;
  const int64_t* shape;
};

struct Buffers {
  Header header;
  int64_t count;
  const int* kinds;
  const Buffer* const* buffers;
};

struct Text {
  const char* data;
  std::size_t size;
};

struct Attributes {
  static constexpr int text = 4;
  Header header;
  int64_t count;
  const int* kinds;
  const Text* const* names;
  const void* const* values;
};

struct NewError {
  static constexpr int unknown = 2;
  Header header;
  const char* message;
  int code;
};

template <class Answer>
struct Query {
  Header header;
  Context* context;
  Answer answer{};
};

struct Allocate {
  Header header;
  Context* context;
  std::size_t bytes;
  std::size_t alignment;
  void* data = nullptr;
};

struct Free {
  Header header;
  Context* context;
  std::size_t bytes;
  void* data;
};

struct ErrorMessage {
  Header header;
  Error* error;
  const char* message = nullptr;
};

struct DestroyError {
  Header header;
  Error* error;
};

struct Api {
  Header header;
  Version version;
  const void* internal;
  Error* (*new_error)(NewError*);
  void (*error_message)(ErrorMessage*);
  void (*destroy_error)(DestroyError*);
  const void* handlers;
  Error* (*stream)(Query<void*>*);
  const void* types_and_state[4];
  Error* (*allocate)(Allocate*);
  Error* (*free)(Free*);
  const void* threads_futures_and_runs[6];
  Error* (*device_index)(Query<int32_t>*);
};

struct Frame {
  Header header;
  const Api* api;
  Context* context;
  int stage;
  Buffers inputs;
  Buffers outputs;
  Attributes attributes;
};

}  // namespace batchlas::python::xla
