// SPDX-License-Identifier: Apache-2.0
// tree.c - fills a search tree and walks it by recursion.
#include <stdio.h>
#include <stdlib.h>

typedef struct node {
    struct node *left, *right;
    unsigned key;
} node;

__attribute__((noinline)) node *new_node(unsigned key)
{
    node *made = malloc(sizeof *made);
    *made = (node){.key = key};
    return made;
}

__attribute__((noinline)) void insert(node **root, unsigned key)
{
    while (*root)
        root = key < (*root)->key ? &(*root)->left : &(*root)->right;
    *root = new_node(key);
}

__attribute__((noinline)) int height(const node *at)
{
    if (!at)
        return 0;
    int left = height(at->left), right = height(at->right);
    return 1 + (left > right ? left : right);
}

int main(void)
{
    node *root = NULL;
    long sum = 0;
    for (unsigned i = 0, key = 1; i < 30000; i++) {
        key = key * 1664525 + 1013904223;
        insert(&root, key);
        sum += i % 200 ? 0 : height(root);
    }
    printf("%ld\n", sum);
    return 0;
}
