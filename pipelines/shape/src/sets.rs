//! Disjoint sets of the numbers from zero up.

pub(crate) struct Sets {
    parents: Vec<u32>,
}

impl Sets {
    pub fn new(count: usize) -> Self {
        Self { parents: (0..count as u32).collect() }
    }

    /// The least member of the set that holds `member`.
    #[inline]
    pub fn root(&mut self, mut member: usize) -> usize {
        while self.parents[member] as usize != member {
            self.parents[member] = self.parents[self.parents[member] as usize];
            member = self.parents[member] as usize;
        }
        member
    }

    #[inline]
    pub fn join(&mut self, a: usize, b: usize) {
        let (a, b) = (self.root(a), self.root(b));
        self.parents[a.max(b)] = a.min(b) as u32;
    }

    /// Each set's members, in rising order.
    pub fn groups(&mut self) -> Vec<Vec<usize>> {
        let (mut groups, mut group_of) = (Vec::new(), vec![0; self.parents.len()]);
        for member in 0..self.parents.len() {
            let root = self.root(member);
            if root == member {
                group_of[root] = groups.len() as u32;
                groups.push(Vec::new());
            }
            groups[group_of[root] as usize].push(member);
        }
        groups
    }
}
