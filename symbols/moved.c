#include "symbols/moved.h"

static bool is_code(const GElf_Phdr *segment)
{
	return segment->p_type == PT_LOAD && segment->p_flags & PF_X;
}

/* A copy covers some of a segment, and may be padded to huge pages. */
bool moved_from(struct object *object, uint64_t bias, struct mapping *mapping)
{
	vec_for_each(segment, &object->file->segments) {
		uint64_t start = bias + segment->p_vaddr, end = start + segment->p_filesz;

		if (is_code(segment) && mapping->start < end && start < mapping->end &&
		    mapping->start >= (start & -ARCH_HUGE_PAGE) &&
		    mapping->end <= roundup(end, ARCH_HUGE_PAGE)) {
			mapping->object = object;
			mapping->bias = bias;
			mapping->moved = true;
			return true;
		}
	}
	return false;
}

bool moved_from_program(struct object *object, uint64_t start_code, struct mapping *mapping)
{
	vec_for_each(segment, &object->file->segments)
		if (is_code(segment))
			return moved_from(object, start_code - segment->p_vaddr, mapping);
	return false;
}

static bool may_be(const struct mapping_info *part, const GElf_Phdr *segment)
{
	return segment->p_type == PT_LOAD && is_code(segment) == part->executable &&
	       (segment->p_flags & PF_W || !part->writable) &&
	       part->offset >= (segment->p_offset & -arch_page_size()) &&
	       part->offset + (part->end - part->start) <=
		       roundup(segment->p_offset + segment->p_filesz, arch_page_size());
}

static uint64_t bias_if(const struct mapping_info *part, const GElf_Phdr *segment)
{
	return part->start - part->offset + segment->p_offset - segment->p_vaddr;
}

/* Several segments may share a page of the file, so each that could be `part` is tried. */
bool moved_from_beside(struct object *object, const struct mapping_info *part,
		       struct mapping *mapping)
{
	vec_for_each(segment, &object->file->segments)
		if (may_be(part, segment) && moved_from(object, bias_if(part, segment), mapping))
			return true;
	return false;
}

bool moved_has_data_in(const struct mapping *moved, const struct mapping_info *part)
{
	vec_for_each(segment, &moved->object->file->segments)
		if (segment->p_flags & PF_W && may_be(part, segment) &&
		    bias_if(part, segment) == moved->bias)
			return true;
	return false;
}
