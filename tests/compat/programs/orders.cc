// SPDX-License-Identifier: Apache-2.0
// orders.cc - work for gperftools to profile, with templates, inlining and recursion. The argument is its size.
#include <algorithm>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

namespace shop
{

static int mix(int x)
{
    return (x % 1000003 * 31 + 7) % 1000003;
}

__attribute__((noinline)) static int hot(int rounds)
{
    int sum = 0;
    for (int i = 0; i < rounds; i++)
        sum = mix(sum + i);
    return sum;
}

__attribute__((noinline)) static int descend(int depth)
{
    return depth ? mix(descend(depth - 1) + hot(100000 + depth)) : 1;
}

template <typename Key> __attribute__((noinline)) std::map<Key, std::vector<int>> *caller(Key key, int count)
{
    auto *orders = new std::map<Key, std::vector<int>>;
    std::vector<int> &prices = (*orders)[key];
    for (int i = 0; i < count; i++)
        prices.push_back(mix(i * 7919));
    std::sort(prices.begin(), prices.end());
    prices[0] = descend(6);
    return orders;
}

} // namespace shop

int main(int argc, char **argv)
{
    std::vector<void *> kept;
    for (long round = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 0; round > 0; round--) {
        kept.push_back(shop::caller(round, 20000));
        kept.push_back(shop::caller(std::string(100, 'x'), 5000));
    }
    return kept.empty();
}
