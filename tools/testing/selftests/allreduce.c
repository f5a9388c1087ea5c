// SPDX-License-Identifier: GPL-2.0
/*
 * allreduce ROUNDS BYTES: sum a vector over all MPI ranks, and check each
 * element of the result. MPI's default handler ends the job on an error.
 */
#include <err.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static unsigned int element(int rank, int round, int index)
{
	return (rank + 1U) * (index + 1U) * 2654435761U + round;
}

static void reduce(unsigned int *vector, int count, int rank, int ranks, int round)
{
	for (int i = 0; i < count; i++)
		vector[i] = element(rank, round, i);

	MPI_Allreduce(MPI_IN_PLACE, vector, count, MPI_UNSIGNED, MPI_SUM, MPI_COMM_WORLD);

	for (int i = 0; i < count; i++) {
		unsigned int sum = 0;

		for (int other = 0; other < ranks; other++)
			sum += element(other, round, i);
		if (vector[i] != sum)
			errx(1, "round %d, element %d: %u, not %u", round, i, vector[i], sum);
	}
}

int main(int argc, char **argv)
{
	int rounds, count, rank, ranks;
	unsigned int *vector;
	char host[256];

	if (argc != 3)
		errx(2, "usage: allreduce ROUNDS BYTES");
	rounds = atoi(argv[1]);
	count = atoi(argv[2]) / (int)sizeof(*vector);
	if (rounds < 1 || count < 1)
		errx(2, "there must be a round, and room for an element");
	vector = calloc(count, sizeof(*vector));
	if (!vector || gethostname(host, sizeof(host)))
		err(1, "cannot start");

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &ranks);
	for (int round = 0; round < rounds; round++)
		reduce(vector, count, rank, ranks, round);
	printf("rank %d of %d on %s: %d sums are right\n", rank, ranks, host, rounds);
	MPI_Finalize();
	free(vector);
	return 0;
}
