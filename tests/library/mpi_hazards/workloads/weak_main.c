void list_found(void);

int main(void) {
    list_found();
}
