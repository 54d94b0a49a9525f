__attribute__((noinline)) void add(int *restrict to, const int *restrict from, int count) {
    for (int i = 0; i < count; i++) to[i] += from[i];
}

int main(int count, char **arguments) {
    static int to[1000], from[1000];
    for (int i = 0; i < 1000; i++) from[i] = i;
    add(to, from, 999 + count);
    return to[999] != 999;
}
