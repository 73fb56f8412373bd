// Calls shop::price(int) twice, its overload 3 times, twice<T> 4 times and Cart::label 5 times.
#include <string>

#define KEPT __attribute__((noinline))

volatile long sink;

namespace shop
{
inline __attribute__((always_inline)) void note(long value)
{
	sink = sink + value;
}

KEPT void price(int value)
{
	note(value);
}

KEPT void price(const char *text)
{
	note(*text);
}

template <typename T> KEPT T twice(T value)
{
	note(1);
	return value + value;
}

struct Cart {
	KEPT std::string label() const
	{
		note(2);
		return "cart";
	}
};
} // namespace shop

int main(int argc, char **argv)
{
	for (int i = 0; i < 2; i++) {
		shop::price(argc);
		sink = shop::twice(argc + i) + shop::twice(argc + 0.5 * i);
	}
	for (int i = 0; i < 3; i++)
		shop::price(argv[0]);
	for (int i = 0; i < 5; i++)
		sink = shop::Cart().label().size();
	return 0;
}
