/* Puts a difference from the cabling plan into words, for the log and for ibsmquery alike. */
#include <stdarg.h>
#include <stdio.h>

#include "sm/cabling/cabling.h"

const char *difference_name(enum difference_kind kind)
{
	static const char *const names[] = {
		[DIFFERENCE_MOVED] = "cable-moved",        [DIFFERENCE_SWAPPED] = "cables-swapped",
		[DIFFERENCE_NO_CABLE] = "cable-removed",   [DIFFERENCE_EXTRA_CABLE] = "cable-added",
		[DIFFERENCE_NO_NODE] = "node-removed",     [DIFFERENCE_NO_PORT] = "no-such-port",
		[DIFFERENCE_AMBIGUOUS] = "ambiguous-name", [DIFFERENCE_CONFLICT] = "plan-conflict",
	};

	return names[kind];
}

struct label planned_label(const struct planned_end *end)
{
	struct label label;

	if (end->port)
		snprintf(label.text, sizeof(label.text), "%s[%u]", end->name, end->port);
	else
		snprintf(label.text, sizeof(label.text), "%s", end->name);
	return label;
}

PRINTF_LIKE(1) static struct sentence say(const char *format, ...)
{
	struct sentence sentence;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(sentence.text, sizeof(sentence.text), format, arguments);
	va_end(arguments);
	return sentence;
}

static const char *name_of(const struct named_end *end)
{
	return end->label.text[0] ? end->label.text : "nothing";
}

static struct wording absence_wording(const struct cabling_difference *difference)
{
	const struct wrong_cable *cable = &difference->cable;
	size_t cables = difference->cable_count;
	struct sentence start = cables == 1 ? say("%s is not in the fabric", difference->absent)
					    : say("%s, with %zu cables, is not in the fabric",
						  difference->absent, cables);

	if (cable->found.port)
		return (struct wording){
			say("%s; %s leads to %s instead", start.text, name_of(&cable->at),
			    name_of(&cable->found)),
			say("If %s is %s, correct its name or the plan; if not, recable it.",
			    name_of(&cable->found), name_of(&cable->expected)),
		};
	return (struct wording){
		say("%s; %s should lead to it", start.text, name_of(&cable->at)),
		say("Check the power and the cable%s of %s, and its name in the plan.",
		    cables == 1 ? "" : "s", difference->absent),
	};
}

struct wording difference_wording(const struct cabling_difference *difference)
{
	const struct wrong_cable *cable = &difference->cable, *other = &difference->other;
	const char *at = name_of(&cable->at), *expected = name_of(&cable->expected);
	const char *found = name_of(&cable->found);
	unsigned int line = cable->planned->line;

	switch (difference->kind) {
	case DIFFERENCE_MOVED:
		break;
	case DIFFERENCE_SWAPPED:
		return (struct wording){
			say("%s and %s are crossed: %s leads to %s, and %s to %s", expected, found,
			    at, found, name_of(&other->at), expected),
			say("Exchange the plugs in %s and %s.", expected, found),
		};
	case DIFFERENCE_NO_CABLE:
		return (struct wording){
			say("%s to %s has no link", at, expected),
			say("Connect %s to %s; if a cable is there, reseat or replace it.", at,
			    expected),
		};
	case DIFFERENCE_EXTRA_CABLE:
		return (struct wording){
			say("%s leads to %s, but should be empty", at, found),
			say("Remove the cable between %s and %s.", at, found),
		};
	case DIFFERENCE_NO_NODE:
		return absence_wording(difference);
	case DIFFERENCE_NO_PORT:
		return (struct wording){
			say("%s should lead to %s, but its node has no such port", at, expected),
			say("Correct the port on line %u of the plan.", line),
		};
	case DIFFERENCE_AMBIGUOUS:
		return (struct wording){
			say("%s to %s cannot be checked, as it could be any of several ports", at,
			    expected),
			say("Give one end a unique name and a port, on line %u of the plan.", line),
		};
	case DIFFERENCE_CONFLICT:
		return (struct wording){
			say("%s is planned to lead both to %s and to %s", at,
			    name_of(&other->expected), expected),
			say("Correct line %u or line %u of the plan.", other->planned->line, line),
		};
	}
	return (struct wording){
		say("%s leads to %s, not %s", at, found, expected),
		difference->occupant.port
			? say("Move the plug in %s to %s, once the cable from %s is out of it.",
			      found, expected, name_of(&difference->occupant))
			: say("Move the plug in %s to %s.", found, expected),
	};
}
