#pragma once

namespace heddle {

/// One visitor for std::visit, made of several lambdas.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};

template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace heddle

// For a struct that derives from a large variant. Compiling its copies, moves and destructor takes
// seconds, so one file does that for all.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type.
#define HEDDLE_DECLARE_VARIANT(Name) \
  using variant::variant;            \
  Name();                            \
  Name(const Name&);                 \
  Name(Name&&) noexcept;             \
  Name& operator=(const Name&);      \
  Name& operator=(Name&&) noexcept;  \
  ~Name();

#define HEDDLE_DEFINE_VARIANT(Name)                 \
  Name::Name() = default;                           \
  Name::Name(const Name&) = default;                \
  Name::Name(Name&&) noexcept = default;            \
  Name& Name::operator=(const Name&) = default;     \
  Name& Name::operator=(Name&&) noexcept = default; \
  Name::~Name() = default;
// NOLINTEND(bugprone-macro-parentheses)
