#include <iogauge/states.h>

namespace {

void fail() {
    IOGAUGE_SCOPE(__func__);
    throw 1;
}

} // namespace

int main() {
    IOGAUGE_SCOPE("main");
    try {
        fail();
    } catch (int) {
        IOGAUGE_EVENT("caught");
    }
}
