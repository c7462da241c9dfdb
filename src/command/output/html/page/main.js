// Chooses the page's layout. The modules of one job's charts read its data as soon as they are imported.
import {report} from './data.js';

if (report.heading)
    import('./many_jobs.js');
else
    import('./one_job.js');
