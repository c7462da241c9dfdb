# Threads write files, and a forked child sorts them into a pipe.
use strict;
use warnings;
use autodie;
use threads;

sub write_part {
    my ($count) = @_;
    my $sum = 0;
    open my $part, '>', "part$count";
    for my $number (1 .. $count) {
        print {$part} "$number\n";
        $sum += $number;
    }
    close $part;
    return $sum;
}

my @threads = map { threads->create(\&write_part, $_) } 100, 200, 300;
my @sums = map { $_->join } @threads;
open my $sorted, '-|', 'sort', '-n', glob 'part*';
open my $result, '>', 'result';
print {$result} <$sorted>;
close $sorted;
close $result;
print "sums: @sums\n";
warn "this line goes to standard error\n";
