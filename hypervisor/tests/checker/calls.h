/* SPDX-License-Identifier: GPL-2.0-only */
/* Hypercalls of root's that only the checked image has. */
#pragma once

enum checked_call {
	/* (figure) */
	CHECKED_CALL_READ = 0x7000,
	/*
	 * (n, error) Refuses the nth call from now that could have that error, or with 0 none.
	 * Returns how many calls the last such order still had to wait for. ADDRESS stands for a
	 * cell that offers too little, and LIMIT for any other want.
	 */
	CHECKED_CALL_REFUSE,
	/* (cell) Plants a fault: lets root read the cell's first page. */
	CHECKED_CALL_PLANT,
	/* (cell) Uses up the room for the cell's tables. */
	CHECKED_CALL_CROWD,
};

enum checked_figure {
	CHECKED_CHECKS,
	CHECKED_TABLE_PAGES, /* of all cells */
	CHECKED_ROOT_FRAMES, /* that are left for root's tables */
	CHECKED_PINS,	     /* of root's pages, by grants and bells */
	CHECKED_FIGURES
};
