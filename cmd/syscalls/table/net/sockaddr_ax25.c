/* The addresses of AX.25, which are amateur radio's call signs. */
#include "cmd/syscalls/table/net/socket.h"

#include <ctype.h>

/* Six characters and a station's number, each shifted left by one bit. */
#define CALL_LETTERS 6
#define CALL_SIZE 7
#define STATION_MASK 0x1e
/* After the family come a call sign and the number of repeaters, then theirs. */
#define COUNT_AT 12
#define REPEATERS_AT 16
#define REPEATERS_MAX 8

static void put_call(struct decoder *d, const uint8_t *call)
{
	bool regular = !(call[CALL_LETTERS] & ~STATION_MASK), printable = true;
	unsigned int station = (call[CALL_LETTERS] & STATION_MASK) >> 1;
	char text[CALL_LETTERS + sizeof("-15")];
	size_t len = CALL_LETTERS;

	while (len && call[len - 1] >> 1 == ' ')
		len--;
	for (size_t i = 0; i < CALL_LETTERS; i++) {
		text[i] = call[i] >> 1;
		regular &= !(call[i] & 1) && (i >= len || isupper(text[i]) || isdigit(text[i]));
		printable &= isprint(text[i]) && text[i] != '*' && text[i] != '/';
	}
	regular &= len || !station;
	snprintf(text + len, sizeof(text) - len, len || station ? "-%u" : "*", station);
	if (regular && decode_style(d) == CONST_ABBREV) {
		put_open(d, GROUP_TEXT);
		put_raw(d, text);
		put_close(d);
		return;
	}
	put_open(d, GROUP_STRUCT);
	put_quoted(member(d, "ax25_call"), call, CALL_SIZE, QUOTE_HEX);
	put_close(d);
	if (printable && decode_style(d) != CONST_RAW)
		put_comment(d, text);
}

void put_ax25_members(struct decoder *d, const uint8_t *address, size_t size)
{
	int32_t count = load_int(address + COUNT_AT, sizeof(count));
	size_t wanted = MIN((uint32_t)count, REPEATERS_MAX);
	size_t room = MIN((size - REPEATERS_AT) / CALL_SIZE, REPEATERS_MAX);
	bool full = count || size > REPEATERS_AT;

	if (full)
		put_open(member(d, "fsa_ax25"), GROUP_STRUCT);
	put_call(member(d, "sax25_call"), address + sizeof(uint16_t));
	put_int(member(d, "sax25_ndigis"), count);
	if (!full)
		return;
	put_close(d);
	if (count > 0) {
		put_open(member(d, "fsa_digipeater"), GROUP_ARRAY);
		for (size_t i = 0; i < MIN(wanted, room); i++)
			put_call(d, address + REPEATERS_AT + i * CALL_SIZE);
		if (wanted > room)
			put_more(d);
		put_close(d);
	}
	if (size > REPEATERS_AT + room * CALL_SIZE)
		put_more(d);
}
