// SPDX-License-Identifier: Apache-2.0
// formula.c - parses sums and products by recursive descent, and evaluates them.
#include <stdio.h>
#include <stdlib.h>

typedef struct term {
    struct term *left, *right;
    char symbol;
} term;
static const char *next;

__attribute__((noinline)) static term *new_term(char symbol, term *left, term *right)
{
    term *made = malloc(sizeof *made);
    *made = (term){.left = left, .right = right, .symbol = symbol};
    return made;
}

__attribute__((noinline)) static term *parse_product(void)
{
    term *product = new_term(*next++, NULL, NULL);
    for (; *next == '*'; next += 2)
        product = new_term('*', product, new_term(next[1], NULL, NULL));
    return product;
}

__attribute__((noinline)) static term *parse_sum(void)
{
    term *sum = parse_product();
    while (*next++ == '+')
        sum = new_term('+', sum, parse_product());
    return sum;
}

__attribute__((noinline)) static unsigned evaluate(const term *at, unsigned x)
{
    if (!at->left)
        return at->symbol == 'x' ? x : (unsigned)at->symbol - '0';
    unsigned left = evaluate(at->left, x), right = evaluate(at->right, x);
    return at->symbol == '+' ? left + right : left * right;
}

int main(void)
{
    unsigned total = 0;
    for (unsigned round = 0; round < 1500; round++) {
        next = "3*x*x+2*x*7+9+x*x*x*4+1";
        term *formula = parse_sum();
        for (unsigned x = 0; x < 500; x++)
            total += evaluate(formula, x);
    }
    return printf("%u\n", total) < 0;
}
