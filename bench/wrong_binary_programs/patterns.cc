// SPDX-License-Identifier: Apache-2.0
// patterns.cc - compiles and runs patterns with the C++ library's <regex>.
#include <regex>
#include <string>

int main() // NOLINT(bugprone-exception-escape): an exception should end the run
{
    int found = 0;
    for (int i = 0; i < 2500; i++) {
        std::regex pattern("(\\w+)@([a-z]+\\.)+(com|org)|" + std::to_string(i) + "[0-9]{2,4}");
        std::string line = "mail " + std::to_string(i * 7919) + " went from one host to user@mail.example.org";
        found += std::regex_search(line, pattern);
    }
    return !found;
}
