// Runs a job on the cluster that the command line would find, so start one first: heddle up

#include <iostream>

#include <heddle/client.hpp>

int main() try {
  const auto cluster = heddle::Client::find_cluster();
  if (!cluster) throw heddle::Error{"no cluster was found; start one with `heddle up`"};

  heddle::Client client{*cluster};
  const auto job = client.submit({.command = {"echo", "hello from a fetched Heddle"}});
  const auto print = [](const heddle::TaskStatus&, heddle::Stream, std::string_view bytes) {
    std::cout << bytes;
  };
  return client.watch(job, {.on_output = print}).exit_code.value_or(1);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
