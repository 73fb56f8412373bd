#include "cmd/bt/kernel/segments.h"

#include <string.h>
#include <sys/stat.h>

static ssize_t segments_read(struct mem *mem, uint64_t addr, void *buf, size_t size)
{
	const struct segments *segments = container_of(mem, struct segments, mem);
	const struct segment *segment;
	size_t done = 0;

	while (done < size &&
	       (segment = vec_find_covering(&segments->list, addr, size, addr + done))) {
		uint64_t at = addr + done - segment->addr;
		ssize_t got = MIN(size - done, segment->size - at);

		if (at < segment->stored)
			got = pread(segments->fd, (char *)buf + done,
				    MIN((size_t)got, segment->stored - at), segment->offset + at);
		else
			memset((char *)buf + done, 0, got);
		if (got <= 0)
			break;
		done += got;
	}
	return done ? (ssize_t)done : -ENODATA;
}

static void read_notes(Elf *elf, const GElf_Phdr *header, const struct segment_rules *rules)
{
	Elf_Data *data = elf_getdata_rawchunk(elf, header->p_offset,
					      MIN(header->p_filesz, NOTES_MAX), ELF_T_NHDR);

	if (data)
		elf_notes_read(data->d_buf, data->d_size, rules->note, rules->context);
}

static int compare_segments(const void *left, const void *right)
{
	const struct segment *a = left, *b = right;

	return COMPARE(a->addr, b->addr) ?: COMPARE(b->size, a->size);
}

/* A dump holds the kernel's image twice: alone, and within all of memory. */
static void remove_overlaps(struct segments *segments)
{
	uint64_t end = 0;
	size_t kept = 0;

	vec_sort(&segments->list, compare_segments);
	vec_for_each(segment, &segments->list) {
		uint64_t covered = end > segment->addr ? end - segment->addr : 0;

		if (covered >= segment->size)
			continue;
		segment->addr += covered;
		segment->offset += covered;
		segment->size -= covered;
		segment->stored -= MIN(covered, segment->stored);
		end = segment->addr + segment->size;
		segments->list.items[kept++] = *segment;
	}
	segments->list.count = kept;
}

int segments_init(struct segments *segments, int fd, const struct segment_rules *rules)
{
	_cleanup_(elf_endp) Elf *elf = NULL;
	GElf_Ehdr file_header;
	GElf_Phdr header;
	struct stat file;
	size_t count;

	*segments = (struct segments){ .mem = { segments_read }, .fd = fd };
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	if (!elf || !gelf_getehdr(elf, &file_header) || elf_getphdrnum(elf, &count) ||
	    fstat(fd, &file))
		return -ENOEXEC;
	segments->processor = processor_of_elf(file_header.e_machine);
	if (!segments->processor)
		return -ENOTSUP;
	segments->is_core = file_header.e_type == ET_CORE;
	segments->file_size = file.st_size;
	for (size_t i = 0; i < count && gelf_getphdr(elf, i, &header); i++) {
		uint64_t addr = rules->physical ? header.p_paddr : header.p_vaddr;

		if (header.p_type == PT_NOTE && rules->note)
			read_notes(elf, &header, rules);
		if (header.p_type != PT_LOAD || addr + header.p_memsz <= addr)
			continue;
		segments->needed_size =
			MAX(segments->needed_size, header.p_offset + header.p_filesz);
		/* What a dump does not store was left out; in an image it is zero. */
		vec_push(&segments->list,
			 { addr, header.p_offset,
			   segments->is_core ? header.p_filesz : header.p_memsz, header.p_filesz });
	}
	remove_overlaps(segments);
	return 0;
}

int segments_init_flat(struct segments *segments, int fd, uint64_t addr)
{
	struct stat file;

	if (fstat(fd, &file))
		return -ENOEXEC;
	*segments = (struct segments){ .mem = { segments_read }, .fd = fd };
	vec_push(&segments->list, { addr, 0, file.st_size, file.st_size });
	return 0;
}

void segments_deinit(struct segments *segments)
{
	vec_deinit(&segments->list);
}
