// The numbers that a sweep tries, and lists of them as text. Header-only, so that the static probe
// can use it too.
#pragma once

#include <cstdlib>
#include <set>
#include <string>
#include <vector>

namespace esc::ports {

inline constexpr int kLast = 65535;
// Where a packet goes whose destination port does not matter, and where a frame comes from.
inline constexpr int kSpare = 20778;

// What firewalls and proxies are written to admit, and what a host's own services listen on.
inline constexpr const char* kCommon =
    "20-23,25,43,53,67-69,80,88,110,111,123,135,137-139,143,161,389,443,445,465,500,514,546,547,"
    "587,"
    "636,853,873,993,995,1080,1194,1433,1521,1883,1900,2049,2222,2375,2376,2379,3000,3128,3306,"
    "3389,"
    "3478,4317,4443,4500,4789,5000,5353,5355,5432,5672,5900,6000,6379,6443,8000,8080,8081,8443,"
    "8888,"
    "9000,9090,9200,9418,10250,11211,11371,11434,27017,41641,51820";
// The few that are asked of a proxy.
inline constexpr const char* kProxied = "21,22,25,53,80,443,563,853,2375,3000,5432,8080,8443,9418";
// The source ports by which a rule without state recognises a server's answers.
inline constexpr const char* kTrustedSources =
    "20,22,53,67,68,80,88,123,443,500,546,547,3128,5353,8080";
// IP protocols besides TCP and UDP. The first list is of those that have sockets of their own.
inline constexpr const char* kSocketProtocols = "33,132,136";
inline constexpr const char* kCommonProtocols =
    "2,4,33,41,46,47,50,51,88,89,103,112,115,132,136,137,253";
inline constexpr const char* kAllProtocols = "2-5,7-16,18-254";

// From "22,80-89". Whatever is out of range is left out.
inline std::vector<int> parse(const std::string& text) {
  std::vector<int> numbers;
  for (const char* at = text.c_str(); *at != '\0' && numbers.size() < kLast;) {
    char* end = nullptr;
    const long first = std::strtol(at, &end, 10);
    const long last = *end == '-' ? std::strtol(end + 1, &end, 10) : first;
    for (long number = first; first > 0 && last <= kLast && number <= last; ++number)
      numbers.push_back(static_cast<int>(number));
    at = *end == '\0' ? end : end + 1;
  }
  return numbers;
}

// "22" and "80-89".
inline std::vector<std::string> ranges(const std::set<int>& numbers) {
  std::vector<std::string> texts;
  for (auto at = numbers.begin(); at != numbers.end();) {
    const int first = *at;
    int last = first;
    for (++at; at != numbers.end() && *at == last + 1; ++at) ++last;
    texts.push_back(std::to_string(first) + (last == first ? "" : "-" + std::to_string(last)));
  }
  return texts;
}

inline std::string text(const std::set<int>& numbers) {
  std::string all;
  for (const std::string& range : ranges(numbers)) all += (all.empty() ? "" : ",") + range;
  return all;
}

inline std::set<int> set_of(const std::string& text) {
  const std::vector<int> numbers = parse(text);
  return {numbers.begin(), numbers.end()};
}

}  // namespace esc::ports
