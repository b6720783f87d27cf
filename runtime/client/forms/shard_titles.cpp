#include <algorithm>
#include <array>
#include <span>

#include "protocol/model/text.hpp"
#include "runtime/client/forms/shards.hpp"
#include "runtime/client/forms/values.hpp"

namespace heddle {
namespace {

/// At the top of the file, and again at the bottom.
constexpr std::size_t most_title_lines = 5;

constexpr std::string_view column_names =
    "accession arg argument case config dataset dir directory experiment file filename filepath "
    "folder host id index input item job label model name output param parameter participant path "
    "patient run sample seed shard subject task trial url value";

/// Words that lists of numbers, versions, hosts and files often have among their values.
constexpr std::string_view odd_values =
    "all auto base baseline best control default dockerfile full head inf last latest license "
    "localhost main makefile master max min mt na nan none null off readme x y";

bool is_among(const std::string& word, std::string_view words) {
  return std::ranges::count(split_list(words, ' '), word) > 0;
}

/// Such as "Files:", "sample_id" or "SampleID".
bool names_a_column(const Shard& shard) {
  auto word = to_lower(shard.argument);
  std::erase_if(word, [](char c) { return c == ' ' || c == '_' || c == ':'; });
  if (word.ends_with('s')) word.pop_back();
  for (const std::string_view ending : {"id", "name"}) {
    if (word.size() > ending.size() && word.ends_with(ending))
      word.erase(word.size() - ending.size());
  }
  return is_among(word, column_names);
}

/// What a line is like, or what several have in common.
struct Likeness {
  // To lack one of these sets a line apart.
  bool is_number = true;
  bool is_absolute = true;
  // To lack one of these is only a hint.
  bool has_slash = true;
  bool has_dot = true;
  bool has_hosts = true;
  bool has_digit = true;
  bool has_no_blank = true;
  bool has_no_capital = true;
  bool has_no_hash = true;

  static Likeness of(const Shard& shard) {
    const std::string_view text = shard.argument;
    const auto has = [&](std::string_view signs) {
      return text.find_first_of(signs) != std::string_view::npos;
    };
    return {.is_number = looks_like_number(text),
            .is_absolute = text.starts_with('/') || text.find("://") != std::string_view::npos,
            .has_slash = has("/"),
            .has_dot = has("."),
            .has_hosts = !shard.hosts.empty(),
            .has_digit = has("0123456789"),
            .has_no_blank = !has(" "),
            .has_no_capital = text.empty() || text.front() < 'A' || text.front() > 'Z',
            .has_no_hash = !text.starts_with('#') && !text.starts_with("//")};
  }

  void narrow(std::span<const Shard> shards) {
    for (const auto& shard : shards) {
      const auto other = of(shard);
      for (const auto trait :
           {&Likeness::is_number, &Likeness::is_absolute, &Likeness::has_slash, &Likeness::has_dot,
            &Likeness::has_hosts, &Likeness::has_digit, &Likeness::has_no_blank,
            &Likeness::has_no_capital, &Likeness::has_no_hash}) {
        this->*trait = this->*trait && other.*trait;
      }
    }
  }
};

/// `ls` and `find` list files of any name.
bool is_meant_as_task(const ShardFile& file, std::size_t task) {
  const auto& line = file.source.lines[task];
  const auto& shard = file.shards[task];
  std::error_code absent;
  return !shard.hosts.empty() || (line.is_quoted && !line.has_tab) ||
         is_among(to_lower(shard.argument), odd_values) ||
         std::filesystem::exists(shard.argument, absent);
}

/// Whether a line differs from the `body` in one clear way, or in two lesser ways.
bool stands_out(const Shard& shard, const Likeness& body, bool is_set_off, bool must_be_prose) {
  const auto own = Likeness::of(shard);
  const auto lacks = [&](bool Likeness::* trait) { return body.*trait && !(own.*trait); };
  const bool is_prose = lacks(&Likeness::has_no_blank) || lacks(&Likeness::has_no_capital);
  if (lacks(&Likeness::has_no_hash)) return true;
  if (must_be_prose && !is_prose) return false;
  const bool is_other_form =
      lacks(&Likeness::has_slash) || (lacks(&Likeness::has_dot) && !own.is_number);
  // Another form alone is no sign: "gpt2" stands among "org/model"s.
  const auto hints =
      std::to_array({is_prose, is_set_off, lacks(&Likeness::has_hosts),
                     shard.argument.ends_with(':'), lacks(&Likeness::has_digit) || is_other_form});
  return lacks(&Likeness::is_number) || lacks(&Likeness::is_absolute) ||
         std::ranges::count(hints, true) >= 2;
}

bool has_gap_before(const ShardFile& file, std::size_t task) {
  const auto& lines = file.source.lines;
  return lines[task].number > lines[task - 1].number + 1;
}

/// Whether the first `top` lines and the last `bottom` ones all stand out from those between.
bool are_titles(const ShardFile& file, std::size_t top, std::size_t bottom, const Likeness& body) {
  const auto end = file.shards.size() - bottom;
  // In a file that is spaced out, a blank line sets nothing off.
  const bool is_dense = !has_gap_before(file, top + 1);
  for (std::size_t task = 0; task < top; ++task) {
    const bool is_set_off = is_dense && has_gap_before(file, top);
    const bool must_be_prose = task + 1 < top;  // Only the heading of a column is a bare word.
    if (is_meant_as_task(file, task) ||
        !stands_out(file.shards[task], body, is_set_off, must_be_prose))
      return false;
  }
  // A list often ends in an odd value, such as "all" or "none".
  for (auto task = end; task < file.shards.size(); ++task) {
    const bool is_set_off = is_dense && has_gap_before(file, end);
    if (is_meant_as_task(file, task) || !stands_out(file.shards[task], body, is_set_off, true))
      return false;
  }
  return true;
}

/// A list of colours or tags has a hash on most of its lines.
std::optional<std::size_t> find_comment(const ShardFile& file) {
  std::vector<std::size_t> marked;
  for (std::size_t task = 0; task < file.shards.size(); ++task) {
    if (file.shards[task].argument.starts_with('#') && !file.source.lines[task].is_quoted)
      marked.push_back(task);
  }
  if (marked.empty() || 2 * marked.size() > file.shards.size()) return std::nullopt;
  return marked.front();
}

/// Such as "lr,batch" above "0.1,8" and "0.2,8".
bool begins_with_words_above_numbers(const ShardFile& file) {
  const auto columns_of = [](const Shard& shard) {
    auto text = to_lower(shard.argument);
    std::ranges::replace_if(text, [](char c) { return c == ';' || c == '|' || c == ' '; }, ',');
    return split_list(text);
  };
  const auto first = std::span{file.shards}.first(std::min(file.shards.size(), most_title_lines));
  if (first.size() < 3 || Likeness::of(first.front()).has_digit || is_meant_as_task(file, 0))
    return false;
  const auto words = columns_of(first.front());
  // The lines may be commands, such as "make clean" above "./a.sh 1".
  if (Likeness::of(first[1]).has_slash && !names_a_column({words.empty() ? "" : words.front()}))
    return false;
  for (std::size_t column = 0; column < words.size(); ++column) {
    const auto has_number = [&](const Shard& shard) {
      const auto values = columns_of(shard);
      return values.size() == words.size() && looks_like_number(values[column]);
    };
    if (!is_among(words[column], odd_values) && std::ranges::all_of(first.subspan(1), has_number))
      return true;
  }
  return false;
}

bool begins_with_column_name(const ShardFile& file) {
  const auto first = std::span{file.shards}.first(std::min(file.shards.size(), most_title_lines));
  return first.size() > 1 && names_a_column(first.front()) && !is_meant_as_task(file, 0) &&
         std::ranges::none_of(first.subspan(1), names_a_column);
}

}  // namespace

std::optional<std::size_t> find_title(const ShardFile& file) {
  if (const auto comment = find_comment(file)) return comment;
  if (!file.source.has_heading &&
      (begins_with_column_name(file) || begins_with_words_above_numbers(file)))
    return 0;
  const std::span shards{file.shards};
  const auto edge = std::min(most_title_lines, shards.size());
  const auto middle_end = std::max(edge, shards.size() - edge);
  Likeness middle;
  middle.narrow(shards.subspan(edge, middle_end - edge));

  for (std::size_t top = 0; top <= (file.source.has_heading ? 0 : edge); ++top) {
    // One line alone is no pattern.
    for (std::size_t bottom = top == 0 ? 1 : 0; bottom <= edge && top + bottom + 2 <= shards.size();
         ++bottom) {
      const auto end = shards.size() - bottom;
      auto body = middle;
      body.narrow(shards.subspan(top, std::min(edge, end) - top));
      if (end > middle_end) body.narrow(shards.subspan(middle_end, end - middle_end));
      if (are_titles(file, top, bottom, body)) return top > 0 ? 0 : end;
    }
  }
  return std::nullopt;
}

}  // namespace heddle
